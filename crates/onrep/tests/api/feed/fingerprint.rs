//! A page names its protocol by a fingerprint, and a reader refuses any other. So the fingerprint of
//! a game stays as it was first released, whatever later wire versions add.

use onrep::feed::FeedConfig;
use onrep::prelude::*;

#[derive(Actor, Default)]
struct Kart {
    #[rep(interpolate, quantise = 0.01)]
    distance: f32,
    #[rep(interpolate, when = is_close)]
    boost: f32,
    #[rep]
    sponsor: onrep::Serde<String>,
}

impl Kart {
    fn is_close(&self) -> bool {
        self.distance < 10.0
    }
}

#[onrep::rpcs]
impl Kart {
    #[client(reliable)]
    fn honk(&mut self, _: &mut Context<Self>, pitch: u8) {
        self.boost = pitch.into();
    }
}

impl Predict for Kart {
    type Input = i8;
    const STEP: std::time::Duration = std::time::Duration::from_millis(20);

    fn validate(&self, throttle: &i8) -> Verdict {
        Verdict::require(*throttle >= 0, "no reverse gear")
    }

    fn step(&mut self, throttle: &i8, _: &World) {
        self.distance += f32::from(*throttle);
    }
}

fn fingerprint() -> String {
    let protocol = Protocol::builder("karts").predicted::<Kart>().build().unwrap();
    let mut server = Server::new(&protocol, ServerConfig::default());
    server.enable_feed(FeedConfig::default());
    server.send(std::time::Duration::ZERO);
    let page = server.feed_page(None, None, 10).unwrap();
    let page: serde_json::Value = serde_json::from_slice(&page).unwrap();
    page["protocol"].as_str().unwrap().to_owned()
}

#[test]
fn is_that_of_the_first_release_for_a_type_whose_bits_have_changed_since() {
    assert_eq!(fingerprint(), "8302f2304c9382ae");
}
