//! The chart of bandwidth over time, as SVG. An actor type has one colour throughout the page.

use std::fmt;

use super::Profile;
use super::html::Text;
use super::table::{OVERHEAD, grouped};
use super::timeline::Interval;

/// These can be told apart with the common kinds of colour blindness. The smallest actor types
/// share the last.
const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd2e"];
const GREY: &str = "#999999";
/// The plot's place in a picture of 960 by 290.
const LEFT: f64 = 90.0;
const WIDTH: f64 = 840.0;
const BOTTOM: f64 = 260.0;
const HEIGHT: f64 = 245.0;
/// The most steps along an axis.
const MAX_STEPS: f64 = 6.0;

/// One colour of the stacked bars.
struct Layer<'a> {
    name: &'a str,
    colour: &'static str,
}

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

    /// The chart's layers from the bottom up.
    fn layers(&self) -> Vec<Layer<'a>> {
        let mut layers = Vec::new();
        for (&name, colour) in self.0.iter().zip(COLOURS) {
            layers.push(Layer { name, colour });
        }
        if self.0.len() > COLOURS.len() {
            layers[COLOURS.len() - 1].name = "(other types)";
        }
        layers.push(Layer { name: OVERHEAD, colour: GREY });
        layers
    }
}

/// The least step of 1, 2 or 5 times a power of ten that covers `range` in [`MAX_STEPS`].
fn round_step(range: f64) -> f64 {
    let power = 10_f64.powf((range / MAX_STEPS).log10().floor());
    let candidates = [power, 2.0 * power, 5.0 * power];
    candidates.into_iter().find(|step| step * MAX_STEPS >= range).unwrap_or(10.0 * power)
}

fn bytes_per_second(interval: &Interval, bits: u64) -> f64 {
    let seconds = (interval.end - interval.start).as_secs_f64().max(1e-3);
    bits as f64 / 8.0 / seconds
}

/// Places times and rates in the picture.
struct Axes {
    seconds: f64,
    /// The bytes per second between two grid lines.
    rate_step: f64,
    /// The number of grid lines above the one at zero.
    rate_steps: f64,
}

impl Axes {
    fn new(profile: &Profile) -> Self {
        let total_rate =
            |interval: &Interval| bytes_per_second(interval, interval.bits.iter().sum());
        // Starting from `MAX_STEPS` keeps the step at one byte or more.
        let peak = profile.timeline.iter().map(total_rate).fold(MAX_STEPS, f64::max);
        let rate_step = round_step(peak);
        let rate_steps = (peak / rate_step).ceil();
        Self { seconds: profile.duration.as_secs_f64(), rate_step, rate_steps }
    }

    fn x(&self, seconds: f64) -> f64 {
        LEFT + WIDTH * seconds / self.seconds
    }

    /// In SVG, y grows downwards.
    fn y(&self, rate: f64) -> f64 {
        BOTTOM - HEIGHT * rate / (self.rate_steps * self.rate_step)
    }

    fn write_rate_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let right = LEFT + WIDTH;
        for line in 0..=self.rate_steps as u32 {
            let rate = f64::from(line) * self.rate_step;
            let y = self.y(rate);
            let label = grouped(rate.round() as u64);
            write!(f, r#"<line x1="{LEFT}" x2="{right}" y1="{y:.1}" y2="{y:.1}"/>"#)?;
            write!(f, r#"<text x="{LEFT}" dx="-8" y="{y:.1}" dy="4" text-anchor="end">"#)?;
            writeln!(f, "{label}</text>")?;
        }
        Ok(())
    }

    fn write_time_labels(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = round_step(self.seconds);
        // A step of 0.2 needs one decimal, and one of 0.05 needs two.
        let decimals = -step.log10().floor().min(0.0) as usize;
        for label in 0..=(self.seconds / step) as u32 {
            let time = f64::from(label) * step;
            let x = self.x(time);
            write!(f, r#"<text x="{x:.1}" y="280" text-anchor="middle">"#)?;
            writeln!(f, "{time:.decimals$} s</text>")?;
        }
        Ok(())
    }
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
        let axes = Axes::new(self);
        writeln!(f, "<h2>Bytes sent a second, to all clients</h2>")?;
        writeln!(
            f,
            r#"<svg viewBox="0 0 960 290" role="img" aria-label="Bytes sent a second, over time">"#
        )?;
        axes.write_rate_lines(f)?;
        axes.write_time_labels(f)?;
        self.write_bars(f, &axes, palette)?;
        writeln!(f, "</svg>")?;
        for Layer { name, colour } in palette.layers() {
            let name = Text(name);
            writeln!(f, r#"<span class="key"><i style="background:{colour}"></i>{name}</span>"#)?;
        }
        Ok(())
    }

    /// Writes a stack of rectangles for each interval.
    fn write_bars(
        &self,
        f: &mut fmt::Formatter<'_>,
        axes: &Axes,
        palette: &Palette<'_>,
    ) -> fmt::Result {
        let layers = palette.layers();
        // The colour of each item of `Interval::bits`.
        let mut colours: Vec<_> =
            self.types.iter().map(|name| palette.colour(Some(name))).collect();
        colours.push(GREY);

        for interval in &self.timeline {
            let x = axes.x(interval.start.as_secs_f64());
            let width = axes.x(interval.end.as_secs_f64()) - x;
            let mut stacked_rate = 0.0;
            for &Layer { name, colour } in &layers {
                let in_layer =
                    interval.bits.iter().zip(&colours).filter(|(_, own)| **own == colour);
                let bits: u64 = in_layer.map(|(bits, _)| bits).sum();
                if bits == 0 {
                    continue;
                }
                let rate = bytes_per_second(interval, bits);
                stacked_rate += rate;
                let y = axes.y(stacked_rate);
                let height = BOTTOM - axes.y(rate);
                write!(f, r#"<rect x="{x:.2}" y="{y:.2}" "#)?;
                write!(f, r#"width="{width:.2}" height="{height:.2}" "#)?;
                write!(f, r#"fill="{colour}" shape-rendering="crispEdges">"#)?;
                writeln!(f, "<title>{}: {rate:.0} B/s</title></rect>", Text(name))?;
            }
        }
        Ok(())
    }
}
