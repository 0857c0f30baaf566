//! Notifications and edits run in a playback as they did live.

use std::collections::BTreeMap;

use onrep::prelude::*;

use crate::game::{Kind, Screen, TICK};

#[derive(Actor, Default)]
#[actor(on_spawn = appear)]
struct Bag {
    #[rep(notify = on_gold)]
    gold: u32,
    #[rep(notify = on_friend)]
    friend: Option<Ref<Bag>>,
    #[rep(edits = on_items)]
    items: Vec<String>,
    #[rep(edits = on_counts)]
    counts: BTreeMap<u8, u32>,
    heard: Vec<String>,
}

impl Bag {
    fn appear(&mut self, _: &mut Context<Self>) {
        self.heard.push("spawn".into());
    }

    fn on_gold(&mut self, _: &mut Context<Self>, old: &u32) {
        self.heard.push(format!("gold {old} to {}", self.gold));
    }

    fn on_friend(&mut self, cx: &mut Context<Self>, _: &Option<Ref<Bag>>) {
        self.heard.push(format!("friend {}", self.friend.is_some_and(|it| cx.contains(it))));
    }

    fn on_items(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, String>]) {
        self.heard.push(format!("{edits:?}"));
    }

    fn on_counts(&mut self, _: &mut Context<Self>, edits: &[Edit<u8, u32>]) {
        self.heard.push(format!("{edits:?}"));
    }
}

fn protocol() -> Protocol {
    Protocol::builder("notifications").actor::<Bag>().build().unwrap()
}

#[test]
fn a_playback_hears_what_the_live_client_heard() {
    let changes: [fn(&mut Bag); 8] = [
        |bag| bag.gold = 9,
        |bag| bag.items.push("a new last item".into()),
        |bag| bag.items.insert(3, "a new fourth item".into()),
        |bag| _ = bag.items.remove(1),
        |bag| bag.items[5].push('!'),
        |bag| _ = bag.counts.insert(100, 1),
        |bag| _ = bag.counts.insert(2, 77),
        |bag| _ = bag.counts.remove(&4),
    ];
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let items = (0..10).map(|item| format!("item {item}")).collect();
        let counts = (0..10).map(|key| (key, 1000)).collect();
        let bag = net.world().spawn(Bag { gold: 5, items, counts, ..Bag::default() }).unwrap();
        let take = kind.record(&mut net, player);
        for change in changes {
            change(&mut net.world()[bag]);
            net.run_for(3 * TICK);
        }
        let mut screen = Screen::new(&protocol(), &take.finish());
        screen.play_to_end();
        let heard = &screen.world()[bag].heard;
        assert_eq!(heard.len(), 4 + changes.len(), "{heard:#?}");
        assert_eq!(*heard, net.client_world(player)[bag].heard);
    }
}

#[test]
fn a_reference_notifies_when_it_comes_to_resolve() {
    for kind in [Kind::View, Kind::Client] {
        let (mut net, player) = kind.game(&protocol());
        let friend = net.world().spawn(Bag::default()).unwrap();
        net.world().hide(friend, player).unwrap();
        let bag = net.world().spawn(Bag { friend: Some(friend), ..Bag::default() }).unwrap();
        let take = kind.record(&mut net, player);
        net.world().show(friend, player).unwrap();
        net.run_for(3 * TICK);
        let mut screen = Screen::new(&protocol(), &take.finish());
        screen.play_to_end();
        assert_eq!(screen.world()[bag].heard.last().unwrap(), "friend true");
        assert_eq!(screen.world()[bag].heard, net.client_world(player)[bag].heard);
    }
}

#[test]
fn a_seek_notifies_as_a_spawn_does() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let bag = net.world().spawn(Bag::default()).unwrap();
    let take = Kind::Everything.record(&mut net, player);
    for gold in 1..=10 {
        net.world()[bag].gold = gold;
        net.step();
    }
    let mut screen = Screen::started(&protocol(), &take.finish());
    screen.seek(7 * TICK);
    screen.frame(TICK);
    let mut heard = screen.world()[bag].heard.clone();
    heard.sort();
    assert_eq!(heard, ["gold 0 to 7", "gold 7 to 8", "spawn"]);
}
