//! Figures in columns.

use itertools::Itertools;

const WIDEST_LABEL: usize = 60;

/// Each row is a label, and cells that are set flush right.
pub fn lines(rows: &[(String, Vec<String>)]) -> Vec<String> {
    let length = |text: &String| text.chars().count();
    let label_width = rows.iter().map(|(label, _)| length(label)).max().unwrap_or_default().min(WIDEST_LABEL);
    let width = |column: usize| rows.iter().map(|(_, cells)| length(&cells[column])).max().unwrap_or_default();
    let widths = (0..rows.first().map_or(0, |(_, cells)| cells.len())).map(width).collect_vec();
    let line = |(label, cells): &(String, Vec<String>)| {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).join("  ");
        format!("  {label:<label_width$}  {cells}")
    };
    rows.iter().map(line).collect()
}
