//! A type that is only ever local, which the other side need not have.

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::save::Load;

use crate::scene::Pawn;

/// Its name comes before the shared type's, and its attributes would change the wire format.
#[derive(Actor, Default)]
#[actor(local, history = 0.5)]
struct Director {
    #[rep(position, interpolate)]
    place: [f32; 2],
    #[rep]
    waves: u8,
}

#[derive(Actor, Default)]
#[actor(local)]
struct Spark {}

fn with<T: Actor>() -> Protocol {
    Protocol::builder("game").actor::<Pawn>().actor::<T>().build().unwrap()
}

#[test]
fn two_sides_with_different_local_types_play_together() {
    let mut server = Server::new(&with::<Director>(), ServerConfig::default());
    server.enable_feed(FeedConfig::default());
    let (ours, theirs) = onrep::link::memory();
    server.add_connection(ours);
    let mut client = Client::new(&with::<Spark>(), theirs, ClientConfig::default());
    let me = ClientId::new(1);
    let director = server.world_mut().spawn(Director::default()).unwrap();
    let keyed = server.world_mut().spawn_with(Director::default(), Spawn::new().level_key("boss"));
    assert_eq!(keyed, Err(onrep::Error::LocalKey("Director")));
    let pawn = server.world_mut().spawn_with(Pawn::default(), Spawn::new().owner(me)).unwrap();
    client.world_mut().spawn(Spark {}).unwrap();
    for frame in 0..5 {
        let now = Duration::from_millis(30) * frame;
        server.receive(now);
        while let Some(event) = server.next_event() {
            if let ServerEvent::Login(login) = event {
                server.accept(login, me).unwrap();
            }
        }
        server.world_mut()[director].place[0] += 1.0;
        server.send(now);
        client.receive(now);
        while client.next_event().is_some() {}
        if frame == 1 {
            client.world_mut().call(pawn).hurt(3).unwrap();
        }
        client.send(now);
    }
    assert_eq!(client.world()[pawn].health, 3);
    assert_eq!(client.world().len(), 2);

    let mut replica = Replica::new(&with::<Spark>(), ClientConfig::default());
    replica.apply(&server.feed_page(None, None, 10).unwrap(), Duration::ZERO).unwrap();
    while replica.next_event().is_some() {}
    assert!(replica.world().actors().eq([pawn.any()]));
}

#[test]
fn it_is_saved_and_stays_local_whatever_the_save_says() {
    let mut server = Server::new(&with::<Director>(), ServerConfig::default());
    let director = server.world_mut().spawn(Director { waves: 4, ..Director::default() }).unwrap();
    let text = server.snapshot().to_json().unwrap().replace(r#", "local": true"#, "");
    assert!(server.load_json(text, Load::new()).unwrap().is_clean());
    assert_eq!(server.world()[director].waves, 4);
    assert!(server.snapshot().to_json().unwrap().contains(r#""local": true"#));
}

#[test]
fn it_cannot_be_predicted() {
    #[derive(Actor, Default)]
    #[actor(local, predicted_spawn)]
    struct Shell {}
    let error = Protocol::builder("game").actor::<Shell>().build().unwrap_err();
    assert_eq!(
        error.to_string(),
        "Shell is `local`, so nothing of it can be predicted; remove `local`"
    );
}
