//! The server's end of the scenarios on a bare connection, whose scripts both ends share.

use browser_tests::link::{self, End};
use onrep::link::Listener as _;
use onrep::quic::Listener;

use crate::case::Case;

async fn accept(case: &Case<'_>, listener: &mut Listener) -> End {
    End::new(case.side.wait_for(&mut (), "a connection", |()| listener.accept()).await)
}

async fn only_connection(case: &Case<'_>) -> End {
    accept(case, &mut case.listen()).await
}

pub async fn many_messages(case: &Case<'_>) -> String {
    link::many_messages(&case.side, only_connection(case).await).await
}

pub async fn huge_messages(case: &Case<'_>) -> String {
    link::huge_messages(&case.side, only_connection(case).await).await
}

pub async fn empty_messages(case: &Case<'_>) -> String {
    link::empty_messages(&case.side, only_connection(case).await).await
}

pub async fn full_datagrams(case: &Case<'_>) -> String {
    link::full_datagrams(&case.side, only_connection(case).await).await
}

pub async fn back_pressure(case: &Case<'_>) -> String {
    link::back_pressure(&case.side, only_connection(case).await, false).await
}

pub async fn oversized_messages(case: &Case<'_>) -> String {
    let mut listener = case.listen();
    for round in 0..link::OVERSIZED_ROUNDS.len() {
        let end = accept(case, &mut listener).await;
        link::oversized_message(&case.side, end, round, false).await;
    }
    String::new()
}
