// The page is `docs/guide.md`. It is reached through a symbolic link, which `cargo package`
// follows, because a published crate has no files outside its own folder.
//
// The other pages of the manual are not in the rustdoc. Markdown keeps the first definition of a
// link, so those given here lead to the nearest item instead of to the page that the guide names.

#![cfg_attr(feature = "quic", doc = "[Deploying]: crate::quic")]
#![cfg_attr(not(feature = "quic"), doc = "[Deploying]: crate")]
#![cfg_attr(feature = "web", doc = "[browsers]: crate::quic::Browsers")]
#![cfg_attr(not(feature = "web"), doc = "[browsers]: crate")]
#![doc = "[Action games]: crate::World::as_seen"]
#![doc = "[Smooth play]: crate::Predict"]
#![doc = "[Replies]: crate::Reply"]
#![doc = "[component]: crate::World::component"]
#![doc = "[Levels]: crate::Level"]
#![doc = "[pull feed]: crate::feed"]
#![doc = "[fleet]: crate"]
#![doc = "[Scaling]: crate::cluster"]
#![doc = "[Bevy]: crate"]
#![doc = "[saved]: crate::save"]
#![doc = "[replays]: crate::replay"]
#![doc = "[Older clients]: crate::ProtocolBuilder::accept"]
#![doc = ""]
#![doc = include_str!("guide.md")]
