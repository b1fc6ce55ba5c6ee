//! Builds a locator that finds the right element in every replay, and still will when others change the page.

use std::{collections::HashSet, rc::Rc};

use itertools::Itertools;
use scraper::ElementRef;

use crate::{
    correlate::{
        Correlator,
        entries::Column,
        shapes::{is_distinctive, is_token, is_word, tokens},
    },
    recording::Step,
    value::{
        Reply, collapse_spaces,
        html::{self, Locator, Pattern, Row, Test},
    },
};

const MOST_ROW_DEPTH: usize = 5;
const LARGEST_ROW: usize = 200;
const MOST_SCOPES: usize = 4;

pub struct Wanted<'a> {
    /// In the first replay.
    pub element: ElementRef<'a>,
    /// The attribute that will be read.
    pub attribute: Option<&'a str>,
    /// Whether an element of a replay would do.
    pub is_right: &'a dyn Fn(usize, ElementRef) -> bool,
    /// The step that acted on it.
    pub step: Option<&'a Step>,
}

pub struct Located {
    pub locator: Locator,
    /// It also finds wrong elements, after the right one.
    pub positional: bool,
}

impl Correlator<'_> {
    pub(super) fn locate(&self, replies: &[Rc<Reply>], wanted: &Wanted) -> Option<Located> {
        let mut positional = None;
        let from_start = self.locators(replies, wanted)?.into_iter().unique().collect_vec();
        let from_end = from_start.iter().map(|locator| Locator { last: true, ..locator.clone() }).collect_vec();
        let script_takes_last = wanted
            .step
            .and_then(|step| step.element.as_ref())
            .is_some_and(|query| query.text.contains("last()") || query.text.contains(":last-"));
        for locator in if script_takes_last { [from_end, from_start] } else { [from_start, from_end] }.concat() {
            let verdicts = |replay: usize| {
                locator
                    .find(replies[replay].html(), &self.entries.row(replay))
                    .map(move |element| (wanted.is_right)(replay, element))
            };
            if !(0..replies.len()).all(|replay| verdicts(replay).next() == Some(true)) {
                continue;
            }
            // Where the script itself picks by its data or from the end, that row is the one that it means.
            let as_the_script_does = locator.row.is_some()
                && (wanted.step.is_some_and(|step| !step.columns.is_empty()) || (script_takes_last && locator.last));
            if as_the_script_does || (0..replies.len()).all(|replay| verdicts(replay).all(|right| right)) {
                return Some(Located { locator, positional: false });
            }
            positional.get_or_insert(locator);
        }
        positional.map(|locator| Located { locator, positional: true })
    }

    /// From the most trusted to the least.
    fn locators(&self, replies: &[Rc<Reply>], wanted: &Wanted) -> Option<Vec<Locator>> {
        let element = wanted.element;
        // The locator of a button says little about its form.
        let hints = hints(wanted.step.filter(|_| element.value().name() != "form"));
        let patterns = self.own_patterns(replies, wanted, &hints)?;
        let hinted = |below: ElementRef| {
            let scopes = html::ancestors(below).map(|ancestor| self.named(ancestor, |name| hints.contains(name)));
            scopes.filter(|pattern| !pattern.tests.is_empty()).collect_vec().into_iter().rev().collect_vec()
        };
        let ending = |path: &[Pattern], last: &Pattern| [path, std::slice::from_ref(last)].concat();
        let anywhere = |scope: &[Pattern]| {
            patterns
                .iter()
                .map(|pattern| Locator { last: false, row: None, path: ending(scope, pattern) })
                .collect_vec()
        };
        let (mut listed, mut beside) = (Vec::new(), Vec::new());
        for (row, column) in self.rows_around(element, wanted.step) {
            let is_list_item = row == element || matches!(row.value().name(), "tr" | "li" | "article");
            let mut pattern = self.named(row, |_| !is_list_item);
            pattern.tests.truncate(1);
            let scopes = html::ancestors(row)
                .filter(|scope| scope.value().name() == "select")
                .map(|select| self.identified(select));
            let row =
                Row { path: hinted(row).into_iter().chain(scopes).chain([pattern]).collect(), text: column.text() };
            let locators = patterns.iter().map(|pattern| Locator {
                last: false,
                row: Some(row.clone()),
                path: vec![pattern.clone()],
            });
            if is_list_item { listed.extend(locators) } else { beside.extend(locators) }
        }
        let scopes = html::ancestors(element)
            .map(|ancestor| {
                if ancestor.value().name() == "select" {
                    self.identified(ancestor)
                } else {
                    self.named(ancestor, |_| true)
                }
            })
            .filter(|scope| !scope.tests.is_empty());
        let scoped = scopes.take(MOST_SCOPES).flat_map(|scope| anywhere(&[scope])).collect_vec();
        Some([listed, anywhere(&hinted(element)), anywhere(&[]), beside, scoped].concat())
    }

    /// Descriptions of the element itself, the loosest first.
    fn own_patterns(&self, replies: &[Rc<Reply>], wanted: &Wanted, hints: &HashSet<&str>) -> Option<Vec<Pattern>> {
        let element = wanted.element;
        let mut base = self.identified(element);
        base.tests.extend(self.named(element, |name| hints.contains(name)).tests);
        base.tests = base.tests.into_iter().unique().collect();
        if let Some(name) = wanted.attribute.filter(|_| element.attr("id").is_none_or(|id| !self.is_stable(id))) {
            let twin = |(replay, reply): (usize, &Rc<Reply>)| {
                let mut alike = html::elements(reply.html()).filter(|other| other.value().name() == base.tag);
                alike
                    .find(|other| (wanted.is_right)(replay, *other))
                    .map(|twin| twin.attr(name).unwrap_or_default().to_owned())
            };
            let others: Vec<_> = replies.iter().enumerate().skip(1).map(twin).collect::<Option<_>>()?;
            // Words that two free texts share are chance.
            let runs = element
                .attr(name)
                .filter(|value| !value.contains(' '))
                .map(|value| self.stable_runs(value, &others))
                .unwrap_or_default();
            if runs.is_empty() && base.tests.is_empty() && element.attr(name).is_some() && is_plain(name) {
                base.tests.push(Test::Has(name.to_owned()));
            }
            base.tests.extend(runs.into_iter().map(|run| Test::Contains(name.to_owned(), run)));
        }
        let mut patterns = vec![base.clone()];
        if base.tag == "form" {
            // A form is known by its fields. One of several alike is known by a value that it holds.
            let controls = || {
                element
                    .descendent_elements()
                    .skip(1)
                    .filter(|control| control.attr("name").is_some_and(|name| self.is_stable(name)))
            };
            let by_name = controls().take(3).map(|control| self.by_attributes(control, &["name"]));
            let by_value = controls()
                .filter(|control| control.attr("type") == Some("hidden"))
                .take(8)
                .map(|control| self.by_attributes(control, &["name", "value"]));
            let known_by =
                by_name.chain(by_value).map(|control| Pattern { has: Some(Box::new(control)), ..base.clone() });
            patterns.splice(if base.tests.is_empty() { 0..0 } else { 1..1 }, known_by);
        }
        let states = ["selected", "checked"].into_iter().filter(|state| element.attr(state).is_some());
        let by_state = states.map(|state| vec![Test::Has(state.to_owned())]);
        // A control whose name is a token is known by what it holds.
        let by_value =
            (wanted.attribute == Some("name")).then(|| self.by_attributes(element, &["type", "value"]).tests);
        patterns.extend(
            by_state
                .chain(by_value)
                .map(|tests| Pattern { tests: [base.tests.clone(), tests].concat(), ..base.clone() }),
        );
        base.tests.extend(self.named(element, |_| true).tests);
        base.tests = base.tests.into_iter().unique().collect();
        patterns.push(base);
        Some(patterns)
    }

    /// The element and those around it that hold one of the user's values, the innermost for each column.
    fn rows_around<'e>(&self, element: ElementRef<'e>, step: Option<&Step>) -> Vec<(ElementRef<'e>, &Column)> {
        let is_chosen = |column: &Column| step.is_some_and(|step| step.columns.contains(&column.name));
        let rows = std::iter::once(element).chain(html::ancestors(element)).take(MOST_ROW_DEPTH);
        let rows =
            rows.take_while(|row| row.descendent_elements().nth(LARGEST_ROW).is_none() && row.value().name() != "body");
        let rows =
            rows.map(|row| (row, row.descendent_elements().map(html::own_text).collect::<HashSet<_>>())).collect_vec();
        let columns = self.entries.used().filter(|column| {
            is_chosen(column) || is_distinctive(&column.values[0]) || element.value().name() == "option"
        });
        let found = columns.filter_map(|column| {
            Some((rows.iter().position(|(_, texts)| texts.contains(&collapse_spaces(&column.values[0])))?, column))
        });
        found
            .sorted_by_key(|(depth, column)| (!is_chosen(column), *depth))
            .map(|(depth, column)| (rows[depth].0, column))
            .collect()
    }

    /// The tag with its id, or else its name.
    fn identified(&self, element: ElementRef) -> Pattern {
        let attribute = ["id", "name", "property", "itemprop", "rel"]
            .into_iter()
            .find(|name| element.attr(name).is_some_and(|value| self.is_stable(value)));
        self.by_attributes(element, attribute.as_slice())
    }

    fn by_attributes(&self, element: ElementRef, names: &[&str]) -> Pattern {
        let quotable = |value: &&str| is_quotable(value) && !is_token(value) && !self.entries.is_data(value);
        let tests = names
            .iter()
            .filter_map(|name| Some(Test::Equals((*name).to_owned(), element.attr(name).filter(quotable)?.to_owned())));
        Pattern { tag: element.value().name().to_owned(), tests: tests.collect(), has: None }
    }

    /// The tag with those of its id and classes that `accept` takes.
    fn named(&self, element: ElementRef, accept: impl Fn(&str) -> bool) -> Pattern {
        let usable = |name: &&str| is_plain(name) && self.is_stable(name) && accept(name);
        let id = element.attr("id").filter(usable).map(|id| Test::Equals("id".to_owned(), id.to_owned()));
        let classes = element
            .attr("class")
            .unwrap_or_default()
            .split_whitespace()
            .filter(usable)
            .map(|class| Test::Class(class.to_owned()));
        let tests = id.map_or_else(|| classes.take(3).collect(), |id| vec![id]);
        Pattern { tag: element.value().name().to_owned(), tests, has: None }
    }

    fn is_stable(&self, name: &str) -> bool {
        is_quotable(name)
            && !name.contains(|c: char| c.is_ascii_digit())
            && !is_token(name)
            && !self.entries.is_data(name)
    }

    /// The stretches of a URL that hold nothing dynamic and that every replay has.
    fn stable_runs(&self, url: &str, others: &[String]) -> Vec<String> {
        let url = &url[self.origins.end_of_last_host(url)..];
        let free_texts =
            url.split(['/', '?', '&', ';', '=', '#']).filter(|piece| piece.contains("%20") || piece.contains('+'));
        let by_chance: HashSet<_> = free_texts.flat_map(tokens).collect();
        let stays = |token: &&str| {
            if is_word(token) {
                self.is_stable(token)
                    && !by_chance.contains(token)
                    && others.iter().all(|other| tokens(other).contains(token))
            } else {
                "/?&=.#;:,".contains(token)
            }
        };
        let runs = tokens(url).chunk_by(stays);
        let runs = runs.into_iter().filter(|(stays, _)| *stays).map(|(_, mut run)| run.join(""));
        runs.filter(|run| {
            run.contains(char::is_alphabetic) && run.len() > 2 && others.iter().all(|other| other.contains(run))
        })
        .take(3)
        .collect()
    }
}

/// The ids and classes that the script's own locator may name.
pub fn hints(step: Option<&Step>) -> HashSet<&str> {
    step.and_then(|step| step.element.as_ref()).map(|query| tokens(&query.text).collect()).unwrap_or_default()
}

fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Whether JMeter's selectors can hold it, which know no escapes.
fn is_quotable(value: &str) -> bool {
    let balanced = value.matches('[').count() == value.matches(']').count();
    !value.is_empty()
        && value.len() <= 80
        && balanced
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/[]$@".contains(c))
}
