//! The JUnit XML reports that the program's test runner wrote.

use std::{collections::HashSet, path::Path, time::SystemTime};

use itertools::Itertools;
use roxmltree::{Document, Node};
use walkdir::{DirEntry, WalkDir};

use crate::{
    Error, Result,
    input::{LARGEST_SCRIPT, read_text},
    recording::Time,
};

/// How much of the working directory is searched when no report is named.
const DEEPEST_FOLDER: usize = 6;
const MOST_FILES: usize = 200_000;
/// File systems keep coarser times than the clock.
const CLOCK_SLACK: std::time::Duration = std::time::Duration::from_millis(50);

#[derive(Debug, PartialEq)]
pub struct Reported {
    pub name: String,
    pub class: String,
    pub duration: Time,
    pub has_passed: bool,
}

/// The tests that ran, in the order in which they ended. `scratch` has the report that loadsmith asked for.
pub fn read(named: Option<&Path>, scratch: &Path, since: SystemTime) -> Result<Vec<Reported>> {
    let is_elsewhere = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0 && (name.starts_with('.') || ["node_modules", "site-packages"].contains(&&*name))
    };
    let mut tests = Vec::new();
    for root in named.map_or(vec![scratch, Path::new(".")], |path| vec![path]) {
        let entries =
            WalkDir::new(root).max_depth(DEEPEST_FOLDER).into_iter().filter_entry(|entry| !is_elsewhere(entry));
        let is_xml = |entry: &DirEntry| {
            entry.depth() == 0 || entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml"))
        };
        for entry in entries.flatten().take(MOST_FILES).filter(|entry| entry.file_type().is_file() && is_xml(entry)) {
            let modified = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
            let Some(modified) = modified.filter(|modified| *modified + CLOCK_SLACK >= since) else { continue };
            let written = jiff::Timestamp::try_from(modified).map_or(0, jiff::Timestamp::as_microsecond);
            match read_text(entry.path(), LARGEST_SCRIPT)
                .and_then(|text| parse(&entry.path().to_string_lossy(), &text, written))
            {
                Err(error) if entry.depth() == 0 => return Err(error),
                parsed => tests.extend(parsed.into_iter().flatten()),
            }
        }
        if !tests.is_empty() {
            break;
        }
    }
    if let Some(path) = named.filter(|_| tests.is_empty()) {
        return Err(Error::input(format!("the command wrote no JUnit report with a test to {}", path.display())));
    }
    tests.sort_by_key(|(ended, _)| *ended);
    let tests = tests
        .into_iter()
        .map(|(_, test)| test)
        .unique_by(|test| (test.class.clone(), test.name.clone(), test.duration));
    let mut tests = tests.collect_vec();
    let shared: HashSet<_> = tests.iter().map(|test| test.name.clone()).duplicates().collect();
    for test in tests.iter_mut().filter(|test| shared.contains(&test.name) && !test.class.is_empty()) {
        test.name = format!("{}.{}", test.class.rsplit('.').next().unwrap_or_default(), test.name);
    }
    Ok(tests)
}

/// Each test with an estimate of when it ended.
pub fn parse(file: &str, text: &str, written: Time) -> Result<Vec<(Time, Reported)>> {
    let document = Document::parse(text).map_err(|cause| Error::input(format!("{file}: {cause}")))?;
    let has = |case: Node, names: &[&str]| case.children().any(|child| names.contains(&child.tag_name().name()));
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase") && !has(*node, &["skipped"]));
    let test = |case: Node| {
        let seconds: f64 =
            case.attribute("time").and_then(|time| time.replace(',', "").parse().ok()).unwrap_or_default();
        let [name, class] =
            ["name", "classname"].map(|name| case.attribute(name).unwrap_or_default().trim().to_owned());
        Reported {
            name,
            class,
            duration: (seconds.clamp(0.0, 1e6) * 1e6) as Time,
            has_passed: !has(case, &["failure", "error"]),
        }
    };
    let tests = cases.map(test).collect_vec();
    // Some runners write all their files at the end. Their times have no zone, but the same one.
    let stamp = document
        .descendants()
        .find_map(|node| node.attribute("timestamp")?.trim_end_matches('Z').parse::<jiff::civil::DateTime>().ok());
    let began = stamp.and_then(|time| Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_microsecond()));
    let mut clock = began.unwrap_or(written - tests.iter().map(|test| test.duration).sum::<Time>());
    let with_end = |test: Reported| {
        clock += test.duration;
        (clock, test)
    };
    Ok(tests.into_iter().map(with_end).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_give_the_tests_that_ran_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let suite =
            |time: &str, cases: &str| format!("\u{feff}<testsuite timestamp='2024-05-01T{time}'>{cases}</testsuite>");
        let late =
            "<testcase classname='x.Late' name='buys' time='1,200.5'><failure><![CDATA[<a><a>]]></failure></testcase>";
        let early = "<testcase classname='x.Early' name='buys' time='2'/><testcase name='off'><skipped/></testcase>";
        std::fs::write(folder.path().join("a.XML"), suite("10:00:09", late)).unwrap();
        std::fs::write(folder.path().join("b.xml"), suite("10:00:00Z", early)).unwrap();
        std::fs::write(folder.path().join("deep.xml"), "<a>".repeat(100_000) + &"</a>".repeat(100_000)).unwrap();

        let tests = read(Some(folder.path()), folder.path(), SystemTime::UNIX_EPOCH).unwrap();

        let outline = tests.iter().map(|test| (test.name.as_str(), test.duration, test.has_passed)).collect_vec();
        assert_eq!(outline, [("Early.buys", 2_000_000, true), ("Late.buys", 1_200_500_000, false)]);
        let deep = read(Some(&folder.path().join("deep.xml")), folder.path(), SystemTime::UNIX_EPOCH);
        assert!(deep.unwrap_err().message.contains("no JUnit report with a test"));
    }
}
