//! A table is aligned for a terminal and is also valid Markdown.

/// Lays out `rows`, of which the first is the heading. The first column is aligned left and the
/// others right; a short row is filled with empty cells.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &String| cell.chars().count()).fold(3, usize::max)
    };
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let mut lines = rows.to_vec();
    if !lines.is_empty() {
        lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    }
    let mut text = String::new();
    for line in lines {
        for (column, &width) in widths.iter().enumerate() {
            let cell = line.get(column).map_or("", String::as_str);
            text += &match column {
                0 => format!("| {cell:<width$} "),
                _ => format!("| {cell:>width$} "),
            };
        }
        text += "|\n";
    }
    text
}
