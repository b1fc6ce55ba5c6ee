//! Reports for people and for CI: of a run, of a conversion, and of a proof that failed.

mod adaptation;
mod components;
mod conversion;
mod divergence;
mod journey;
mod network;
mod plot;
mod secrets;
mod traffic;

use serde_json::{Value as Json, json};
use tera::{Context, Tera};

pub use self::{
    adaptation::{SLOWDOWN_COLUMNS, slowdown_cells},
    components::observation,
    conversion::{Conversion, is_generated},
    divergence::{Answer, Divergence, Played},
};
use crate::{
    Error, Result,
    results::{Judgement, Outcome, Row, Run, Verdict},
};

pub const COLUMNS: [&str; 9] = ["Count", "Errors", "Mean", "p50", "p90", "p95", "p99", "Max", "Per s"];

/// One page that needs no script and no network.
pub fn html(outcome: &Outcome) -> Result<String> {
    let run = |run: &Run| {
        let row = |row: &Row| json!({ "label": row.label, "cells": cells(row), "has_errors": row.errors > 0 });
        let table = |title, rows: Vec<Json>| json!({ "title": title, "rows": rows });
        let statistics = &run.statistics;
        Ok(json!({
            "title": run.title(),
            "network": run.network.as_ref().map(network::section).transpose()?,
            "problems": run.problems,
            "notices": run.notices,
            "left_out_seconds": statistics.left_out_seconds,
            "plots": plot::plots(run),
            "adaptation": run.adaptation.as_ref().map(adaptation::view),
            "tables": [
                table("Transaction", statistics.transactions.iter().map(row).collect()),
                table("Request", statistics.requests.iter().chain(&statistics.total).map(row).collect()),
            ],
            "failures": run.failures,
            "components": components::components(&run.taps, &[])?,
        }))
    };
    let context = json!({
        "name": outcome.name,
        "passed": outcome.passed,
        "columns": COLUMNS,
        "verdicts": outcome.verdicts.iter().map(verdict).collect::<Json>(),
        "runs": outcome.runs.iter().map(run).collect::<Result<Json>>()?,
    });
    render(include_str!("page.html.tera"), context)
}

/// A test for each verdict and each run. What is not judged is an error, because CI takes a skipped test for a pass.
pub fn junit(outcome: &Outcome) -> Result<String> {
    let case = |environment: &Option<String>, name: String, fault: Option<&str>, message: String| {
        let class = environment.as_ref().unwrap_or(&outcome.name);
        json!({ "class": class, "name": name, "fault": fault, "message": message })
    };
    let of_verdict = |verdict: &Verdict| {
        let fault = match verdict.verdict {
            Judgement::Pass => None,
            Judgement::NotJudged => Some("error"),
            Judgement::Fail => Some("failure"),
        };
        let message = format!("{}: {}", verdict.verdict, verdict.explanation());
        case(&verdict.environment, format!("{}: {}", verdict.requirement, verdict.description), fault, message)
    };
    let of_run = |run: &Run| {
        let fault = (!run.problems.is_empty()).then_some("failure");
        let message = fault.map_or_else(|| format!("{} samples", run.statistics.samples), |_| run.problems.join("; "));
        case(&run.environment, "run".to_owned(), fault, message)
    };
    let cases: Vec<_> = outcome.verdicts.iter().map(of_verdict).chain(outcome.runs.iter().map(of_run)).collect();
    let count = |fault: &str| cases.iter().filter(|case| case["fault"] == fault).count();
    let context = json!({
        "name": outcome.name,
        "failures": count("failure"),
        "errors": count("error"),
        "seconds": format!("{:.3}", outcome.runs.iter().fold(0.0, |sum, run| sum + run.statistics.seconds)),
        "cases": cases,
    });
    render(include_str!("junit.xml.tera"), context)
}

/// The text under each of [`COLUMNS`].
pub fn cells(row: &Row) -> Vec<String> {
    let times = [row.mean_ms, row.p50_ms, row.p90_ms, row.p95_ms, row.p99_ms, row.max_ms].map(|ms| format!("{ms:.0}"));
    [row.count.to_string(), row.errors.to_string()]
        .into_iter()
        .chain(times)
        .chain([format!("{:.2}", row.per_s)])
        .collect()
}

fn verdict(verdict: &Verdict) -> Json {
    let mut view = json!(verdict);
    view["word"] = verdict.verdict.to_string().into();
    view["explanation"] = verdict.explanation().into();
    view
}

fn render(template: &str, mut context: Json) -> Result<String> {
    context["style"] = include_str!("style.css").into();
    let text = Context::from_serialize(&context).and_then(|context| Tera::one_off(template, &context, true));
    let text = text.map_err(|cause| Error::failed(format!("cannot write the report: {cause}")))?;
    // XML has no way to write these, even escaped.
    let is_illegal = |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    Ok(text.replace(is_illegal, "\u{fffd}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Failure, Sample, Tally};

    const HOSTILE: &str = "<script>\"'&]]>{{ x }}";

    fn outcome() -> Outcome {
        let mut tally = Tally::default();
        tally.add(&Sample { label: HOSTILE.into(), ..Sample::default() });
        let failures = vec![Failure { body: HOSTILE.into(), ..Failure::default() }];
        let run = Run { statistics: tally.statistics(), failures, ..Run::default() };
        let verdict = |verdict| Verdict {
            requirement: "R1".into(),
            environment: None,
            verdict,
            measured: None,
            limit: None,
            unit: None,
            description: format!("{HOSTILE}\0"),
            reason: HOSTILE.into(),
        };
        Outcome::new(
            HOSTILE,
            vec![run],
            [Judgement::Pass, Judgement::Fail, Judgement::NotJudged].map(verdict).into(),
            false,
        )
    }

    #[test]
    fn junit_is_well_formed_and_passes_nothing_unjudged() {
        let text = junit(&outcome()).unwrap();
        let document = roxmltree::Document::parse(&text).unwrap();
        let named = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        assert_eq!(["testcase", "failure", "error"].map(|tag| named(tag).count()), [4, 1, 1]);
        assert_eq!(named("testcase").next().unwrap().attribute("name").unwrap(), format!("R1: {HOSTILE}\u{fffd}"));
    }

    #[test]
    fn the_page_has_four_plots_and_keeps_text_as_text() {
        let page = scraper::Html::parse_document(&html(&outcome()).unwrap());
        let select = |css| page.select(&scraper::Selector::parse(css).unwrap()).collect::<Vec<_>>();
        assert_eq!((select("svg").len(), select("script, [src], [href]").len()), (4, 0));
        assert!(select("pre").iter().any(|pre| pre.text().collect::<String>().contains(HOSTILE)));
    }
}
