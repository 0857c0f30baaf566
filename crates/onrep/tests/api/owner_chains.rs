//! Long chains of owners, in which each actor is relevant with the one above.

use onrep::Error;
use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

const LENGTH: usize = 300;
const CREW: Group = Group::new(1);

/// Top first. It is spawned and linked from the bottom, so no actor comes after its owner.
fn chain(net: &mut Harness) -> Vec<Ref<Pawn>> {
    let follower = Spawn::new().relevancy(Relevancy::WithOwner);
    let mut chain: Vec<_> = (0..LENGTH).map(|_| pawn(net, follower.clone())).collect();
    for pair in chain.windows(2) {
        net.world().set_owner(pair[0], pair[1]).unwrap();
    }
    chain.reverse();
    chain
}

/// The positions in the chain that a client holds.
fn held(net: &mut Harness, client: ClientId, chain: &[Ref<Pawn>]) -> Vec<usize> {
    net.run_until_synced();
    (0..chain.len()).filter(|position| has(net, client, chain[*position])).collect()
}

#[test]
fn a_whole_chain_goes_with_its_root() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let chain = chain(&mut net);
    for (owner, other) in [(a, b), (b, a)] {
        net.world().set_owner(chain[0], owner).unwrap();
        assert_eq!(held(&mut net, owner, &chain).len(), LENGTH);
        assert!(net.world_of(owner).is_mine(chain[LENGTH - 1]));
        assert_eq!(held(&mut net, other, &chain), [0; 0]);
    }

    // A new root of the same client, which everyone sees.
    let root = pawn(&mut net, Spawn::new().owner(b));
    net.world().set_owner(chain[0], root).unwrap();
    assert_eq!(held(&mut net, a, &chain).len(), LENGTH);
}

#[test]
fn a_rule_in_the_middle_decides_for_all_below_it() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let chain = chain(&mut net);
    net.world().set_relevancy(chain[0], Relevancy::Always).unwrap();
    net.world().set_group(chain[101], Some(CREW)).unwrap();
    net.world().join_group(a, CREW);
    net.world().hide(chain[203], a).unwrap();
    net.world().show(chain[250], b).unwrap();
    assert_eq!(held(&mut net, a, &chain), Vec::from_iter(0..203));
    assert_eq!(held(&mut net, b, &chain), Vec::from_iter((0..101).chain(250..LENGTH)));

    net.world().leave_group(a, CREW);
    assert_eq!(held(&mut net, a, &chain), Vec::from_iter(0..101));
}

#[test]
fn the_feed_follows_a_chain_whose_every_link_has_a_group() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    net.server().enable_feed(FeedConfig::default());
    let chain = chain(&mut net);
    for &link in &chain {
        net.world().set_group(link, Some(CREW)).unwrap();
    }
    net.world().set_relevancy(chain[0], Relevancy::Always).unwrap();
    net.world().join_group(a, CREW);
    net.world().hide(chain[203], a).unwrap();
    net.step();
    for (client, count) in [(a, 203), (b, 0)] {
        let mut replica = Replica::new(&protocol_of::<Pawn>(), ClientConfig::default());
        let page = net.server().feed_page(Some(client), None, LENGTH).unwrap();
        replica.apply(&page, net.now()).unwrap();
        while replica.next_event().is_some() {}
        assert_eq!(replica.world().len(), count);
    }
}

#[test]
fn no_actor_can_be_given_to_one_below_it() {
    let (mut net, []) = joined::<Pawn, 0>();
    let chain = chain(&mut net);
    let branch = pawn(&mut net, Spawn::new().owner(chain[5]));
    for (actor, owner) in [(0, LENGTH - 1), (7, 8), (9, 9), (LENGTH - 2, LENGTH - 1)] {
        assert_eq!(net.world().set_owner(chain[actor], chain[owner]), Err(Error::OwnerCycle));
    }
    assert_eq!(net.world().set_owner(chain[2], branch), Err(Error::OwnerCycle));
    assert_eq!(net.world().set_owner(chain[6], branch), Ok(()));
    assert_eq!(net.world().set_owner(chain[LENGTH - 1], chain[0]), Ok(()));
}
