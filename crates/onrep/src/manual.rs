//! The pages under `docs` besides the guide, so that the tests compile their examples.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/smooth-play.md")]
struct SmoothPlay;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/action-games.md")]
struct ActionGames;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/replies.md")]
struct Replies;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/components.md")]
struct Components;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/levels.md")]
struct Levels;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/versions.md")]
struct Versions;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/replays.md")]
struct Replays;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/profiling.md")]
struct Profiling;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!("../../../docs/feed.md")]
struct Feed;

#[cfg(all(doctest, feature = "quic"))]
#[doc = include_str!("../../../docs/deploying.md")]
struct Deploying;

#[cfg(all(doctest, feature = "agones", feature = "metrics", feature = "tickets"))]
#[doc = include_str!("../../../docs/fleets.md")]
struct Fleets;

#[cfg(all(doctest, feature = "web"))]
#[doc = include_str!("../../../docs/browsers.md")]
struct Browsers;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/saves.md")]
struct Saves;

#[cfg(all(doctest, feature = "quic"))]
#[doc = include_str!("../../../docs/scaling.md")]
struct Scaling;
