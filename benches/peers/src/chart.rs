//! Both panels use whole decades that hold every figure, and each bar is labelled with its value,
//! since lengths on a log scale are not in proportion.

use onrep_workloads::{Report, Workload, figure};

use crate::{
    comparison::{Comparison, Run},
    plan::{Compared, Contender},
};

const WIDTH: f64 = 1_000.0;
const LABEL_END: f64 = 300.0;
const PANEL: f64 = 285.0;
/// Room after a panel for the label of its longest bar.
const PANEL_GAP: f64 = 60.0;
const TOP: f64 = 62.0;
const ROW: f64 = 20.0;
const GROUP_GAP: f64 = 14.0;

/// The contenders drawn, with colours that people with colour blindness can tell apart.
const COLOURS: [(Contender, &str); 6] = [
    (Contender::Onrep, "#0072b2"),
    (Contender::OnrepQuantised, "#56b4e9"),
    (Contender::OnrepNoBudget, "#009e73"),
    (Contender::Replicon, "#d55e00"),
    (Contender::RepliconByHand, "#e69f00"),
    (Contender::Naia, "#8c8c8c"),
];

struct Row<'a> {
    run: &'a Run,
    colour: &'static str,
    y: f64,
}

pub fn draw(comparison: &Comparison) -> String {
    let (mut rows, mut labels, mut y) = (Vec::new(), String::new(), TOP);
    for (workload, runs) in comparison.workloads() {
        labels += &text(16.0, y + 14.0, r#"font-weight="bold""#, workload.name());
        for run in runs {
            if let Some(&(_, colour)) = COLOURS.iter().find(|entry| entry.0 == run.contender) {
                labels += &text(LABEL_END, y + 14.0, r#"text-anchor="end""#, run.contender.label());
                rows.push(Row { run, colour, y });
                y += ROW;
            }
        }
        y += GROUP_GAP;
    }
    let left = LABEL_END + 10.0;
    let times = panel(&rows, left, y, "Server CPU per tick, ms", |workload| match workload {
        Compared::Uniform(Workload::Join) => Report::JOIN_MS,
        _ => "tick_ms",
    });
    let right = left + PANEL + PANEL_GAP;
    let bytes = panel(&rows, right, y, "Bytes per client per tick", |workload| match workload {
        Compared::Uniform(Workload::Join) => Report::JOIN_BYTES,
        Compared::Uniform(Workload::Inventory) => "change_bytes",
        _ => "bytes_per_client_tick",
    });
    let note = "Log scales; shorter is better. live and battle are quantised, on mixed links; join is the whole join; inventory bytes are for one changed item.";
    let note = text(16.0, y + 14.0, r##"fill="#666""##, note);
    let height = y + 30.0;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222" role="img">
<title>Server time and bytes of onrep, bevy_replicon and naia</title>
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
{labels}{times}{bytes}{note}</svg>
"##
    )
}

fn panel(
    rows: &[Row],
    left: f64,
    end: f64,
    title: &str,
    key: fn(Compared) -> &'static str,
) -> String {
    let value = |row: &Row| row.run.number(key(row.run.workload));
    let logs = || rows.iter().filter_map(value).filter(|&value| value > 0.0).map(f64::log10);
    // The smallest bar is kept long enough to see.
    let low = logs().reduce(f64::min).map_or(0, |log| (log - 0.1).floor() as i32);
    let high = logs().reduce(f64::max).map_or(1, |log| log.ceil() as i32);
    let length = |log: f64| ((log - f64::from(low)) / f64::from(high - low) * PANEL).max(0.0);

    let mut svg = text(left, 26.0, r#"font-weight="bold" font-size="14""#, title);
    for decade in low..=high {
        let (x, top, bottom) = (left + length(decade.into()), TOP - 6.0, end - GROUP_GAP + 4.0);
        svg += &format!("<path d=\"M{x:.1} {top}V{bottom}\" stroke=\"#e4e4e4\"/>\n");
        let style = r##"text-anchor="middle" font-size="10" fill="#666""##;
        svg += &text(x, top - 6.0, style, &decade_label(decade));
    }
    for row in rows {
        let Some(value) = value(row) else {
            let why =
                if row.run.status() == "verified" { "not measured" } else { row.run.status() };
            svg += &text(left + 5.0, row.y + 14.0, r##"font-style="italic" fill="#666""##, why);
            continue;
        };
        let (width, y, colour) = (length(value.log10()), row.y + 3.0, row.colour);
        svg += &format!(
            "<rect x=\"{left}\" y=\"{y}\" width=\"{width:.1}\" height=\"14\" fill=\"{colour}\"/>\n"
        );
        svg += &text(left + width + 5.0, row.y + 14.0, "", &figure(value));
    }
    svg
}

fn decade_label(decade: i32) -> String {
    match decade {
        ..0 => format!("{:.*}", decade.unsigned_abs() as usize, 10f64.powi(decade)),
        0..3 => figure(10f64.powi(decade)),
        3..6 => format!("{}k", 10f64.powi(decade - 3)),
        _ => format!("{}M", 10f64.powi(decade - 6)),
    }
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y}\" {style}>{content}</text>\n")
}
