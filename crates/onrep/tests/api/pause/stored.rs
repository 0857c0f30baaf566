//! The time scale in saves and in the feed.

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::save::{Autosave, Load};
use serde_json::{Value, json};

use super::{Scene, lag, ms, protocol};

fn save_of(scene: &mut Scene) -> Value {
    serde_json::from_str(&scene.net.server().snapshot().to_json().unwrap()).unwrap()
}

#[test]
fn a_save_keeps_the_game_time_and_its_scale() {
    for scale in [0.0, 0.1, 1.0, 1000.0] {
        let mut scene = Scene::new(lag());
        scene.scale(scale);
        scene.net.run_for(ms(2000));
        let (save, time) = (save_of(&mut scene), scene.net.world().time());
        assert_eq!(save.get("time_scale").is_some(), scale != 1.0);

        scene.scale(7.0);
        scene.net.run_for(ms(1000));
        scene.net.server().load_json(save.to_string(), Load::new()).unwrap();
        assert_eq!((scene.net.world().time(), scene.net.world().time_scale()), (time, scale));

        scene.net.run_for(ms(500));
        scene.net.reconnect(scene.player, lag());
        scene.net.run_for(ms(3000));
        assert_eq!(scene.net.world_of(scene.player).time_scale(), scale);
        assert!(scene.lead().abs() <= 0.001 + 0.02 * f64::from(scale), "{}", scene.lead());
        let passed = scene.net.world().time() - time;
        assert!(passed.abs_diff(ms(3500).mul_f32(scale)) <= ms(70).mul_f32(scale));
    }
}

#[test]
fn a_save_with_a_bad_scale_is_refused_and_changes_nothing() {
    let mut scene = Scene::new(None);
    scene.scale(0.5);
    let mut save = save_of(&mut scene);
    for bad in [json!(-1), json!(1001), json!(1e300), json!("NaN"), json!(null), json!([1])] {
        save["time_scale"] = bad;
        let error = scene.net.server().load_json(save.to_string(), Load::new()).unwrap_err();
        assert!(error.to_string().contains("time scale"), "{error}");
        assert_eq!(scene.net.world().time_scale(), 0.5);
    }
}

#[test]
fn an_autosave_goes_on_in_a_pause() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("world.json");
    let mut autosave = Autosave::new(&file, ms(1000));
    let mut scene = Scene::new(None);
    scene.scale(0.0);
    scene.play_with(ms(1200), |net, _| _ = autosave.update(net.server()));
    autosave.wait().unwrap();

    let mut server = Server::new(&protocol(), ServerConfig::default());
    server.load(&file).unwrap();
    assert_eq!(server.world().time(), scene.net.world().time());
    assert_eq!(server.world().time_scale(), 0.0);
}

#[test]
fn a_reader_of_the_feed_follows_the_scale_between_pages() {
    let mut scene = Scene::new(None);
    scene.net.server().enable_feed(FeedConfig::default());
    let mut replica = Replica::new(&protocol(), ClientConfig::default());
    for scale in [0.25, 0.0, 8.0, 1.0] {
        scene.scale(scale);
        let page = scene.net.server().feed_page(None, replica.cursor(), 100).unwrap();
        let keys: Value = serde_json::from_slice(&page).unwrap();
        assert_eq!(keys.get("time_scale").is_some(), scale != 1.0);
        replica.apply(&page, scene.net.now()).unwrap();
        while replica.next_event().is_some() {}

        scene.net.run_for(ms(2000));
        replica.advance(scene.net.now());
        assert_eq!(replica.world().time_scale(), scale);
        assert!(replica.world().time().abs_diff(scene.net.world().time()) < ms(1));
    }

    let page = scene.net.server().feed_page(None, replica.cursor(), 100).unwrap();
    let mut page: Value = serde_json::from_slice(&page).unwrap();
    page["time_scale"] = json!(-2);
    assert!(replica.apply(page.to_string().as_bytes(), scene.net.now()).is_err());
    assert_eq!(replica.world().time_scale(), 1.0);
}
