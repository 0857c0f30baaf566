//! The chart of bandwidth over time, as SVG. An actor type has one colour throughout the page.

use std::fmt;

use super::Profile;
use super::html::Text;
use super::report::Interval;
use super::table::{OVERHEAD, grouped};

/// Told apart with the common kinds of colour blindness. Smaller types share the last.
const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2e"];
const GREY: &str = "#999999";
/// The plot's place in a picture of 960 by 290.
const LEFT: f64 = 90.0;
const WIDTH: f64 = 840.0;
const BOTTOM: f64 = 260.0;
const HEIGHT: f64 = 245.0;

/// The actor types that were sent, largest first.
pub(super) struct Palette<'a>(Vec<&'a str>);

impl<'a> Palette<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        Self(profile.by_actor().into_iter().filter_map(|(actor, _)| actor).collect())
    }

    pub(super) fn colour(&self, actor: Option<&str>) -> &'static str {
        let Some(actor) = actor else { return GREY };
        let rank = self.0.iter().position(|name| *name == actor).unwrap_or(usize::MAX);
        COLOURS[rank.min(COLOURS.len() - 1)]
    }

    /// The chart's layers from the bottom up, each with its name and colour.
    fn layers(&self) -> Vec<(&str, &'static str)> {
        let is_crowded = |rank| rank == COLOURS.len() - 1 && self.0.len() > COLOURS.len();
        let types = self.0.iter().zip(COLOURS).enumerate();
        let types = types.map(|(rank, (name, colour))| {
            (if is_crowded(rank) { "(other types)" } else { *name }, colour)
        });
        types.chain([(OVERHEAD, GREY)]).collect()
    }
}

/// The step of 1, 2 or 5 times a power of ten that covers `range` in at most six.
fn step(range: f64) -> f64 {
    let power = 10_f64.powf((range / 6.0).log10().floor());
    [1.0, 2.0, 5.0]
        .map(|n| n * power)
        .into_iter()
        .find(|step| step * 6.0 >= range)
        .unwrap_or(power * 10.0)
}

fn bytes_per_second(interval: &Interval, bits: u64) -> f64 {
    bits as f64 / 8.0 / (interval.end - interval.start).as_secs_f64().max(1e-3)
}

impl Profile {
    pub(super) fn write_chart(
        &self,
        f: &mut fmt::Formatter<'_>,
        palette: &Palette<'_>,
    ) -> fmt::Result {
        if self.duration.is_zero() {
            return Ok(());
        }
        let rates = self.timeline.iter().map(|it| bytes_per_second(it, it.bits.iter().sum()));
        let (peak, seconds) = (rates.fold(6.0, f64::max), self.duration.as_secs_f64());
        let (rise, run) = (step(peak), step(seconds));
        let lines = (peak / rise).ceil();
        let (x, y) = (
            |time: f64| LEFT + WIDTH * time / seconds,
            |rate: f64| BOTTOM - HEIGHT * rate / (lines * rise),
        );

        writeln!(f, "<h2>Bytes sent a second, to all clients</h2>")?;
        writeln!(
            f,
            r#"<svg viewBox="0 0 960 290" role="img" aria-label="Bytes sent a second, over time">"#
        )?;
        for rate in (0..=lines as u32).map(|line| f64::from(line) * rise) {
            let (y, right, label) = (y(rate), LEFT + WIDTH, grouped(rate.round() as u64));
            write!(f, r#"<line x1="{LEFT}" x2="{right}" y1="{y:.1}" y2="{y:.1}"/>"#)?;
            writeln!(
                f,
                r#"<text x="{LEFT}" dx="-8" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#
            )?;
        }
        let decimals = -run.log10().floor().min(0.0) as usize;
        for time in (0..=(seconds / run) as u32).map(|mark| f64::from(mark) * run) {
            writeln!(
                f,
                r#"<text x="{:.1}" y="280" text-anchor="middle">{time:.decimals$} s</text>"#,
                x(time)
            )?;
        }
        let layers = palette.layers();
        let actors = self.types.iter().map(|name| Some(name.as_str())).chain([None]);
        let colours: Vec<_> = actors.map(|actor| palette.colour(actor)).collect();
        for interval in &self.timeline {
            let left = x(interval.start.as_secs_f64());
            let (width, mut below) = (x(interval.end.as_secs_f64()) - left, 0.0);
            for (name, colour) in &layers {
                let own = interval.bits.iter().zip(&colours).filter(|(_, it)| *it == colour);
                let rate = bytes_per_second(interval, own.map(|(bits, _)| bits).sum());
                let (top, height) = (y(below + rate), BOTTOM - y(rate));
                if rate > 0.0 {
                    write!(
                        f,
                        r#"<rect x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}" "#
                    )?;
                    writeln!(
                        f,
                        r#"fill="{colour}" shape-rendering="crispEdges"><title>{}: {rate:.0} B/s</title></rect>"#,
                        Text(name)
                    )?;
                }
                below += rate;
            }
        }
        writeln!(f, "</svg>")?;
        layers.iter().try_for_each(|(name, colour)| {
            writeln!(
                f,
                r#"<span class="key"><i style="background:{colour}"></i>{}</span>"#,
                Text(name)
            )
        })
    }
}
