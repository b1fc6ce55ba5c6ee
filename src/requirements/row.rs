//! What one row of a table says: its sentence, corrected by the cells beside it.

use itertools::Itertools;

use super::{
    Statement,
    columns::{Column, Role},
    export::unguarded,
    sentence,
};
use crate::{
    Error, Result,
    data::grid::Record,
    environment::{
        Aspect, Comparator, SYSTEM,
        cell::{self, Metric},
        limit::Limit,
        words::{Phrase, Words},
    },
};

const LONGEST_CELL: usize = 2000;

static OTHER_QUALITY: Phrase = Phrase::whole(
    "none|functional|availability|uptime|security|usability|legal|maintainability|portability|accessibility",
);
static ANY_ASPECT: Phrase = Phrase::whole("(?:(?:performance|non ?functional|nfr|requirement) ?)+");

pub struct Row<'a> {
    file: &'a str,
    line: u64,
    cells: Vec<(&'a Column, String)>,
}

impl<'a> Row<'a> {
    pub fn new(file: &'a str, record: &Record, columns: &'a [Column]) -> Result<Self> {
        let cell = |column: &Column| {
            let written = record.cells.get(column.index).map_or("", String::as_str);
            let mut parts =
                written.split(|c: char| c.is_whitespace() || c.is_control()).filter(|part| !part.is_empty());
            unguarded(&parts.join(" ")).to_owned()
        };
        let row =
            Self { file, line: record.line, cells: columns.iter().map(|column| (column, cell(column))).collect() };
        match row.cells.iter().find(|(_, text)| text.chars().count() > LONGEST_CELL) {
            Some((column, _)) => Err(row.error(column, &format!("it is over the limit of {LONGEST_CELL} characters"))),
            None => Ok(row),
        }
    }

    /// A heading or a note: nothing but words in the first column, which is not for sentences or limits.
    pub fn is_remark(&self) -> bool {
        self.cells.iter().filter(|(_, text)| !text.is_empty()).at_most_one().is_ok_and(|only| {
            only.is_none_or(|(column, text)| {
                column.role == Role::Object
                    || (column.role == Role::Id && text.contains(' ') && !sentence::is_sentence(text))
            })
        })
    }

    pub fn cell(&self, role: Role) -> &str {
        self.column(role).map_or("", |(_, text)| text)
    }

    fn column(&self, role: Role) -> Option<&(&'a Column, String)> {
        self.cells.iter().find(|(column, _)| column.role == role)
    }

    fn filled(&self, role: Role) -> impl Iterator<Item = &(&'a Column, String)> {
        self.cells.iter().filter(move |(column, text)| column.role == role && !text.is_empty())
    }

    /// Parses a cell unless it is empty or a dash.
    fn parsed<T>(&self, role: Role, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        let is_blank = |text: &str| matches!(text.to_lowercase().as_str(), "" | "-" | "–" | "—" | "n/a" | "na");
        let cell = self.column(role).filter(|(_, text)| !is_blank(text));
        cell.map(|(column, text)| parse(text).map_err(|problem| self.bad(column, text, &problem))).transpose()
    }

    fn bad(&self, column: &Column, text: &str, problem: &str) -> Error {
        self.error(column, &format!("`{text}` {problem}"))
    }

    fn error(&self, column: &Column, problem: &str) -> Error {
        let Self { file, line, .. } = self;
        Error::input(format!("{file}, row {line}, cell {}{line} ({}): {problem}", letters(column.index), column.title))
    }

    /// In the table that `extract` writes, an empty cell is the reviewer's decision. Elsewhere the sentence fills it.
    fn is_reviewed(&self) -> bool {
        [Role::Text, Role::Comparator, Role::Value, Role::Unit].iter().all(|role| self.column(*role).is_some())
            && !self.cell(Role::Metric).is_empty()
            && Metric::named(self.cell(Role::Metric))
                .aspect
                .is_some_and(|aspect| aspect.name() == self.cell(Role::Metric))
    }

    pub fn statement(&self) -> Result<Statement> {
        let text = self.cell(Role::Text);
        let mut statement = sentence::read(text);
        if self.filled(Role::Metric).any(|(_, name)| Words::new(name).mentions(&OTHER_QUALITY)) {
            return Ok(Statement::default());
        }
        statement.limits = self.limits(std::mem::take(&mut statement.limits))?;
        let decides = |role| !self.cell(role).is_empty() || (self.is_reviewed() && self.column(role).is_some());
        if decides(Role::Users) {
            let load = self.parsed(Role::Users, users)?;
            let count = |load: &Option<Limit>| load.as_ref().and_then(|load| Some(load.bound?.value));
            if count(&load) != count(&statement.load) {
                statement.load = load;
            }
        }
        let is_open_capacity = |limit: &Limit| limit.aspect == Aspect::Capacity && limit.bound.is_none();
        if text.is_empty()
            && statement.limits.iter().all(is_open_capacity)
            && let Some(load) = statement.load.take()
        {
            statement.limits = vec![load];
        }
        if decides(Role::Condition) {
            statement.condition = self.parsed(Role::Condition, |text| Ok(text.to_owned()))?.unwrap_or_default();
        }
        let Some(main) = statement.limits.first() else { return Ok(Statement::default()) };
        let is_implied = main.aspect.is_constraint() || self.column(Role::Object).is_none();
        if decides(Role::Object) {
            statement.object = sentence::object_name(self.cell(Role::Object));
        } else if !sentence::is_sentence(text) && (statement.object.is_empty() || !is_implied) {
            statement.object = if is_implied { SYSTEM } else { "" }.to_owned();
        }
        if main.is_load() {
            statement.load = None;
        }
        Ok(statement)
    }

    fn limits(&self, mut limits: Vec<Limit>) -> Result<Vec<Limit>> {
        let metric = self.metric()?;
        if let Some(main) = self.main_limit(&metric, &limits)? {
            let replaced = limits.iter().position(|limit| limit.aspect == main.aspect).filter(|_| !self.is_reviewed());
            if !limits.is_empty() {
                limits.remove(replaced.unwrap_or(0));
            }
            limits.insert(0, main);
        }
        if self.is_reviewed() && self.column(Role::Also).is_some() {
            limits.truncate(1);
        }
        limits.extend(self.parsed(Role::Also, further_limits)?.unwrap_or_default());
        for (column, text) in self.filled(Role::Limit).filter(|(_, text)| text != "-") {
            let mut named = Metric::named(&column.title.replace(&format!("({})", column.unit), ""));
            (named.percentile, named.mean) = (named.percentile.or(metric.percentile), named.mean || metric.mean);
            let limit = cell::limit(text, &column.unit, &named).map_err(|problem| self.bad(column, text, &problem))?;
            limits.retain(|known| known.subject() != limit.subject());
            limits.push(limit);
        }
        Ok(limits)
    }

    fn metric(&self) -> Result<Metric> {
        let mut metric = Metric::named(&self.filled(Role::Metric).map(|(_, name)| name).join(" "));
        let unknown = self.filled(Role::Metric).find(|(_, name)| !Words::new(name).mentions(&ANY_ASPECT));
        if let Some((column, name)) = unknown.filter(|_| metric.aspect.is_none() && self.cell(Role::Text).is_empty()) {
            let known = "time, throughput, error rate, capacity, resource, efficiency or none";
            return Err(self.bad(column, name, &format!("is not a metric; write {known}")));
        }
        for role in [Role::Statistic, Role::Percentile] {
            if let Some(statistic) = self.parsed(role, cell::statistic)? {
                (metric.percentile, metric.mean) = (statistic.percentile, statistic.mean);
            }
        }
        if !self.cell(Role::Counted).is_empty() {
            metric.counted = self.cell(Role::Counted).to_lowercase();
        }
        Ok(metric)
    }

    /// Nothing where the cells add nothing to the sentence.
    fn main_limit(&self, metric: &Metric, written: &[Limit]) -> Result<Option<Limit>> {
        let same = written.iter().find(|limit| metric.aspect.is_none_or(|aspect| aspect == limit.aspect));
        let unit = match (self.cell(Role::Unit), self.column(Role::Value)) {
            ("", Some((column, _))) => &column.unit,
            (unit, _) => unit,
        };
        let text = self.cell(Role::Text);
        let with_unit = |problem: String| match self.filled(Role::Unit).next() {
            Some((column, _)) => {
                format!("{problem} (its unit in cell {}{} is `{unit}`)", letters(column.index), self.line)
            }
            None => problem,
        };
        let read = |value: &str| cell::limit(value, unit, metric).map_err(with_unit);
        let mut limit = match (self.parsed(Role::Value, read)?, metric.aspect) {
            (Some(limit), _) => limit,
            (None, Some(_)) if !self.is_reviewed() && !text.is_empty() && !sentence::is_sentence(text) => {
                match (self.parsed(Role::Text, read), same) {
                    (Ok(Some(limit)), _) => limit,
                    (_, Some(limit)) if text.split(' ').count() > 4 => limit.clone(),
                    (outcome, _) => return outcome,
                }
            }
            (None, aspect) => match (same.filter(|_| !self.is_reviewed()), aspect) {
                (Some(limit), _) => limit.clone(),
                (None, Some(aspect)) => Limit::unquantified(aspect, &metric.counted),
                (None, None) => return Ok(None),
            },
        };
        if limit.aspect == Aspect::Time && (metric.percentile.is_some() || metric.mean) {
            (limit.percentile, limit.mean) = (metric.percentile, metric.mean);
        }
        if let Some(same) = same.filter(|same| same.aspect == limit.aspect) {
            let decides = |role| self.is_reviewed() && self.column(role).is_some();
            if limit.percentile.is_none() && !limit.mean {
                limit.percentile = same.percentile.filter(|_| !decides(Role::Percentile));
                limit.mean = same.mean && !decides(Role::Statistic);
            }
            if metric.counted.is_empty() && !decides(Role::Counted) && !same.counted.is_empty() {
                limit.counted.clone_from(&same.counted);
            }
        }
        if let (Some(Some(comparator)), Some(bound)) = (self.parsed(Role::Comparator, comparator)?, &mut limit.bound) {
            bound.comparator = match comparator {
                Comparator::Above if metric.counts_successes => Comparator::Below,
                Comparator::AtLeast if metric.counts_successes => Comparator::AtMost,
                _ => comparator,
            };
        }
        Ok(Some(limit))
    }
}

/// `=` leaves the direction to the metric.
fn comparator(text: &str) -> Result<Option<Comparator>, String> {
    match cell::comparator(text) {
        None if text != "=" => Err("is not one of `<`, `<=`, `>` and `>=`".to_owned()),
        found => Ok(found),
    }
}

fn users(text: &str) -> Result<Limit, String> {
    let limit = cell::limit(text, "", &Metric::named("users"))?;
    let count = limit.bound.filter(|_| limit.is_load()).ok_or("is not a number of users")?;
    Ok(Limit::users(count.value))
}

/// `time: p99 <= 5 s; error_rate: <= 1%`.
fn further_limits(text: &str) -> Result<Vec<Limit>, String> {
    let limit = |entry: &str| {
        let (name, value) = entry.split_once(':').unwrap_or(("", entry));
        cell::limit(value.trim(), "", &Metric::named(name))
    };
    text.split(';').map(limit).collect()
}

/// A column's name in a spreadsheet.
fn letters(index: usize) -> String {
    let last = char::from(b'A' + (index % 26) as u8);
    if index < 26 { last.to_string() } else { format!("{}{last}", letters(index / 26 - 1)) }
}
