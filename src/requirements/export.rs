//! Writes requirements as the table that a tester reviews, which reads back to the same model.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Requirement, Requirements};
use crate::environment::{Unit, limit::decimal};

const TITLES: [&str; 13] = [
    "id",
    "text",
    "category",
    "comparator",
    "value",
    "unit",
    "percentile",
    "users",
    "object",
    "condition",
    "counted",
    "statistic",
    "also",
];

impl Requirements {
    /// The cells of each requirement, by column.
    pub fn to_rows(&self) -> Vec<IndexMap<&'static str, String>> {
        self.list.iter().map(|requirement| TITLES.into_iter().zip(cells(requirement)).collect()).collect()
    }

    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let rows = self.list.iter().map(|requirement| cells(requirement).map(guarded));
        for row in std::iter::once(TITLES.map(str::to_owned)).chain(rows) {
            writer.write_record(row).expect("rows are as wide as the header");
        }
        String::from_utf8(writer.into_inner().expect("writing to memory")).expect("cells are text")
    }
}

fn cells(Requirement { id, text, statement, .. }: &Requirement) -> [String; TITLES.len()] {
    let main = statement.limits.first();
    let bound = main.and_then(|limit| limit.bound);
    let number = |value: Option<f64>| value.map(decimal).unwrap_or_default();
    let unit = bound.and_then(|bound| bound.unit).map_or("", |unit| match unit {
        Unit::Ms => "ms",
        Unit::PerS => "per_s",
        Unit::Percent => "percent",
        Unit::Users => "users",
        Unit::Bytes => "bytes",
    });
    let others = statement.limits.iter().skip(1);
    [
        id.clone(),
        text.clone(),
        main.map_or("none", |limit| limit.aspect.name()).to_owned(),
        bound.map_or("", |bound| bound.comparator.symbol()).to_owned(),
        number(bound.map(|bound| bound.value)),
        unit.to_owned(),
        number(main.and_then(|limit| limit.percentile)),
        number(statement.load.as_ref().and_then(|load| Some(load.bound?.value))),
        statement.object.clone(),
        statement.condition.clone(),
        main.map(|limit| limit.counted.clone()).unwrap_or_default(),
        if main.is_some_and(|limit| limit.mean) { "mean" } else { "" }.to_owned(),
        others.map(|limit| format!("{}: {}", limit.aspect.name(), limit.description())).join("; "),
    ]
}

/// Apostrophes before the sign count too, so that taking one off is always the inverse.
fn looks_like_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
}

/// A leading apostrophe keeps a spreadsheet from running the cell.
fn guarded(cell: String) -> String {
    if looks_like_formula(&cell) { format!("'{cell}") } else { cell }
}

pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}
