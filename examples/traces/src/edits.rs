//! Playing an editing history, one transaction a tick. onrep sees only the text, never a patch.

use std::collections::VecDeque;

use anyhow::{Context as _, Result};
use onrep::prelude::*;

use crate::history::{History, Patch};
use crate::replay::Replay;
use crate::{Options, Outcome};

const HZ: f64 = 30.0;

#[derive(Actor, Default)]
struct Document {
    #[rep]
    text: Vec<char>,
}

pub fn play(history: &History, options: &Options) -> Result<Outcome> {
    let limits = onrep::Limits::default().actor_bytes(usize::MAX);
    let protocol = Protocol::builder("edits").actor::<Document>().limits(limits).build()?;
    let mut replay = Replay::start(&protocol, HZ, options)?;
    let start: Vec<char> = history.start_content.chars().collect();
    let document = replay.server.world_mut().spawn(Document { text: start.clone() })?;
    replay.run_until(|client| client.world().contains(document))?;

    let (mut recent, mut fault, mut inserted) = (VecDeque::from([start]), None, 0);
    let mut held = 0_usize;
    for (number, transaction) in history.txns.iter().enumerate() {
        let text = &mut replay.server.world_mut()[document].text;
        for Patch(at, deleted, new) in &transaction.patches {
            text.splice(*at..at + deleted, new.chars());
            inserted += new.chars().count();
        }
        replay.step()?;
        if let Some(lag) = replay.max_lag {
            recent.push_front(replay.server.world()[document].text.clone());
            // Changes that follow a record too large for a datagram wait a round trip for its receipt.
            held = if lag > 1 && replay.has_streamed() { 3 * lag } else { held.saturating_sub(1) };
            recent.truncate(if held > 0 { 3 * lag } else { lag } + 1);
            if !recent.iter().any(|text| has(&replay.client, document, text)) {
                fault.get_or_insert(format!("the client's text is wrong after txns[{number}]"));
            }
        }
    }

    let text = replay.server.world()[document].text.clone();
    if !replay.run_until(|client| has(client, document, &text))? {
        fault.get_or_insert("the client's final text is not the server's".into());
    } else if !history.end_content.chars().eq(text.iter().copied()) {
        let at = history.end_content.chars().zip(&text).take_while(|(a, b)| a == *b).count();
        fault.get_or_insert(format!(
            "endContent differs from what the patches give, at character {at}; check the file"
        ));
    }
    if let Some(path) = &options.dump {
        let text: String = replay.client.world().get(document)?.text.iter().collect();
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }

    let (bytes, transactions) = (replay.finish(options)?, history.txns.len());
    let summary = format!(
        "{transactions} transactions, {inserted} characters inserted\n{bytes} bytes, {:.2} a transaction",
        bytes as f64 / transactions.max(1) as f64
    );
    Ok(Outcome {
        bytes,
        figures: vec![("transactions", transactions.into()), ("inserted", inserted.into())],
        summary,
        fault,
    })
}

fn has(client: &Client, document: Ref<Document>, text: &[char]) -> bool {
    client.world().get(document).is_ok_and(|document| document.text == text)
}
