//! Progress on standard error: a bar on a terminal, and elsewhere a line every two seconds.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: f32 = 1000.0;
const BETWEEN_LINES: Duration = Duration::from_secs(2);

/// A callback for the share that is done. The bar goes when that reaches 1, or it is dropped.
pub fn of(work: &'static str) -> impl FnMut(f32) + Send {
    let style = ProgressStyle::with_template("{msg} {bar:40} {percent}%");
    let bar = ProgressBar::new(STEPS as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(work)
        .with_finish(ProgressFinish::AndClear);
    let mut last = Instant::now();
    move |done| {
        bar.set_position((done * STEPS) as u64);
        if done >= 1.0 {
            bar.finish_and_clear();
        } else if bar.is_hidden() && last.elapsed() >= BETWEEN_LINES {
            last = Instant::now();
            eprintln!("{work}: {:.0}%", done * 100.0);
        }
    }
}
