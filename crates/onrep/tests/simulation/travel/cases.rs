//! The cases that the default seeds have to reach, so that no check passes for want of work.

use std::collections::BTreeSet;
use std::sync::Mutex;

macro_rules! cases {
    ($($case:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Case { $($case),* }

        const ALL: &[Case] = &[$(Case::$case),*];
    };
}

cases! {
    ReloadInOneTick KeyChangesType RespawnInOneTick RespawnSeen TornOff MovedBetweenLevels HeldBack
    PlacedOverReplica PlacedInParts PlacedAgain NeverPlaced RecordBeforeItsLevel
    LateJoin Resumed Left SaveLoaded PlacedAfterLoad ReaderPlaced ReaderSawUnload
    InputOnPlaced WriteOnPlaced CallOnPlaced CallOutlivedByRound
    ValueFromServer ValueFromClient AnsweredLater Deferred Dropped Unanswered TimedOut ConnectionLost
    NotSent Kicked Busy TooManyReplies
    PromisedWrite PromisedDespiteFrequency PromisedEnd PromisedSuccessor PromisedCrowd
    SpectatorSawSecret SpectatorSwitched MirrorReplaced MirrorMoved
}

static REACHED: Mutex<BTreeSet<Case>> = Mutex::new(BTreeSet::new());

pub fn reach(case: Case) {
    REACHED.lock().unwrap().insert(case);
}

pub fn reach_if(has_happened: bool, case: Case) {
    if has_happened {
        reach(case);
    }
}

pub fn check_all_were_reached() {
    let reached = REACHED.lock().unwrap();
    let missed: Vec<_> = ALL.iter().filter(|case| !reached.contains(case)).collect();
    assert!(missed.is_empty(), "no seed reached {missed:?}");
}
