use clap::Parser;

use super::*;

fn small(workload: &[&str]) -> GameOptions {
    let sizes = ["--clients", "4", "--actors", "60", "--ticks", "20"];
    GameOptions::parse_from(["onrep-bench"].iter().chain(workload).chain(&sizes))
}

#[test]
fn every_game_verifies_and_is_no_fresher_than_its_links() {
    let games: [&[&str]; _] =
        [&["live"], &["churn"], &["battle"], &["battle", "--predicted"], &["horde"], &["wide"]];
    for game in games {
        let report = run(&small(game)).unwrap();
        assert!(report.verified, "{game:?}: {report}");
        let excess =
            report.number("staleness_ticks").unwrap() - report.number("link_ticks").unwrap();
        assert!((-0.3..1.0).contains(&excess), "{game:?}: {report}");
    }
}

#[test]
fn a_thin_budget_shows_as_staleness() {
    let report = run(&small(&["live", "--bandwidth", "2000"])).unwrap();
    assert!(report.verified);
    assert!(report.number("staleness_ticks") > report.number("link_ticks").map(|link| link + 1.0));
}

#[test]
fn the_check_fails_when_a_write_never_reaches_the_clients() {
    for game in ["live", "horde", "wide"] {
        let options = small(&[game]);
        let mut table = Table::new(&options).unwrap();
        join(&mut table, &options).unwrap();
        assert!(table.settle().unwrap());
        table.step_in_secret();
        assert!(!table.is_right(), "{game}");
    }
}
