//! Tells what each column of a table holds from its title.

use crate::environment::{
    cell::Metric,
    words::{Phrase, Words},
};

const LONGEST_TITLE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Id,
    Text,
    Object,
    Condition,
    Metric,
    Comparator,
    Value,
    Unit,
    Percentile,
    Users,
    Counted,
    Statistic,
    Also,
    /// The title names the metric, as `p95 (ms)` does, and the cells hold its limits.
    Limit,
}

/// Where two columns have one role, the earlier entry wins.
static TITLES: [(Role, Phrase); 17] = [
    (Role::Id, Phrase::whole("(?:(?:req|requirement|nfr) (?:\\. )?)?(?:id|identifier)|reqid|requirementid")),
    (Role::Id, Phrase::whole("(?:(?:req|requirement) )?(?:no|nr|number|№|ref|key)(?: \\.)?")),
    (Role::Text, Phrase::whole("(?:requirement )?(?:text|sentence|statement)|requirementtext")),
    (Role::Text, Phrase::whole("(?:requirement )?description")),
    (Role::Text, Phrase::whole("requirements?")),
    (Role::Object, Phrase::whole("object")),
    (Role::Object, Phrase::whole("(?:transaction|action|page|function|operation|endpoint|step|test case)(?: name)?")),
    (Role::Condition, Phrase::whole("conditions?")),
    (Role::Metric, Phrase::whole("metric|aspect|category|att ?class|attribute(?: class)?|measure|parameter|kpi|type")),
    (Role::Comparator, Phrase::whole("comparator|comparison|operator|op")),
    (Role::Value, Phrase::whole("(?:target |limit )?value|target|limit|threshold|goal|sla|slo")),
    (Role::Unit, Phrase::whole("units?")),
    (Role::Percentile, Phrase::whole("percentile")),
    (
        Role::Users,
        Phrase::whole("(?:concurrent |virtual |simultaneous |number of )?users|vus|concurrency|(?:user )?load"),
    ),
    (Role::Counted, Phrase::whole("counted")),
    (Role::Statistic, Phrase::whole("statistic")),
    (Role::Also, Phrase::whole("also")),
];

/// A title that is nothing but the name of a metric. `Measured p95` and `Time zone` are not.
static METRIC_TITLE: Phrase = Phrase::whole(
    "(?:(?:max|maximum|min|minimum|target|required|p[0-9]~|# (?:th |% )?(?:percentile|line)|median|mean|average|avg|\
     response|time|latency|throughput|error|errors|success|rate|memory|cpu|disk|bandwidth|usage|limit|%) ?)+",
);

#[derive(Debug)]
pub struct Column {
    pub index: usize,
    pub title: String,
    pub role: Role,
    /// The `ms` of `Limit (ms)`.
    pub unit: String,
    rank: usize,
}

/// The columns that mean something, the best of each role first.
pub fn recognise(titles: &[String]) -> Vec<Column> {
    let mut columns: Vec<_> =
        titles.iter().enumerate().filter_map(|(index, title)| column(index, title.trim())).collect();
    columns.sort_by_key(|column| column.rank);
    columns
}

/// Whether a table with these columns can state a requirement.
pub fn suffice(columns: &[Column]) -> bool {
    columns.iter().any(|column| matches!(column.role, Role::Text | Role::Value | Role::Limit))
}

fn column(index: usize, title: &str) -> Option<Column> {
    if title.is_empty() || title.len() > LONGEST_TITLE {
        return None;
    }
    let (name, unit) = title.split_once(['(', '[']).unwrap_or((title, ""));
    let words = Words::new(name.trim_end_matches([':', '*', ' ']));
    let (rank, role) = match TITLES.iter().position(|(_, titles)| words.mentions(titles)) {
        Some(rank) => (rank, TITLES[rank].0),
        None if words.mentions(&METRIC_TITLE) && Metric::named(name).aspect.is_some() => (TITLES.len(), Role::Limit),
        None => return None,
    };
    let unit = if name.trim_end().ends_with('%') { "%" } else { unit.trim_end_matches([')', ']']).trim() };
    Some(Column { index, title: title.to_owned(), role, unit: unit.to_owned(), rank })
}
