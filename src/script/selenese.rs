//! Reads Selenese: the HTML tables of the first Selenium IDE, as single cases and as suites.

use std::collections::HashMap;

use itertools::Itertools;
use scraper::{ElementRef, Html, Node, Selector};

use super::{
    Code, Command, Dialogs, Operation, Probe, Project, Style, Template, Test,
    commands::{Dialect, Row},
    project::{Suite, at_step},
};
use crate::{Error, Result, value::html};

/// Gives the name and the text of the case that a suite links to.
pub type Cases<'a> = &'a dyn Fn(&str) -> Result<(String, String)>;

pub fn read(file: &str, text: &str, cases: Cases) -> Result<Project> {
    let page = parse(file, text)?;
    let name = title(&page, file);
    let mut project =
        Project { file: file.to_owned(), name, base_url: base(&page), tests: Vec::new(), suites: Vec::new() };
    let links = all(&page, "table#suiteTable a[href]");
    if links.is_empty() {
        project.tests.push((project.name.clone(), Ok(case(file, &project.name, &page)?)));
        return Ok(project);
    }
    let mut positions = HashMap::new();
    let mut names = crate::names::Namespace::default();
    let mut order = Vec::new();
    for link in links {
        let address = link.attr("href").unwrap_or_default();
        if !positions.contains_key(address) {
            let (file, text) = cases(address)?;
            let page = parse(&file, &text)?;
            let name = names
                .claim_label(&Some(cell(link)).filter(|name| !name.is_empty()).unwrap_or_else(|| title(&page, &file)));
            if project.base_url.is_empty() {
                project.base_url = base(&page);
            }
            positions.insert(address, project.tests.len());
            project.tests.push((name.clone(), case(&file, &name, &page)));
        }
        order.push(positions[address]);
    }
    project.suites.push(Suite { name: project.name.clone(), tests: order, shares_browser: true, is_parallel: false });
    Ok(project)
}

fn parse(file: &str, text: &str) -> Result<Html> {
    match html::parse_while_shallow(text) {
        (page, true) => Ok(page),
        _ => Err(Error::input(format!("{file}: its elements are nested more than {} deep", html::DEEPEST))),
    }
}

fn all<'a>(page: &'a Html, selector: &str) -> Vec<ElementRef<'a>> {
    page.select(&Selector::parse(selector).expect("valid")).collect()
}

/// The table's title, or else the page's, or else the file's name.
fn title(page: &Html, file: &str) -> String {
    let given =
        ["thead td", "title"].into_iter().flat_map(|place| all(page, place)).map(cell).find(|name| !name.is_empty());
    let stem = || std::path::Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    // The IDE gives every case and suite these titles until someone changes them.
    given.filter(|name| !["New Test", "Untitled", "Test Suite"].contains(&name.as_str())).unwrap_or_else(stem)
}

fn base(page: &Html) -> String {
    let links = all(page, "link[rel='selenium.base' i]");
    links.first().and_then(|link| link.attr("href")).unwrap_or_default().to_owned()
}

/// White space is layout, `<br>` is a line end, and `&nbsp;` is a space that stays.
fn cell(cell: ElementRef) -> String {
    let mut lines = vec![String::new()];
    for node in cell.descendants() {
        match (node.value(), lines.last_mut()) {
            (Node::Text(text), Some(line)) => line.push_str(text),
            (Node::Element(element), _) if element.name() == "br" => lines.push(String::new()),
            _ => {}
        }
    }
    let text = lines.iter().map(|line| line.split_ascii_whitespace().join(" ")).join("\n").replace('\u{a0}', " ");
    if text.trim().is_empty() { String::new() } else { text }
}

fn case(file: &str, name: &str, page: &Html) -> Result<Test> {
    let cells =
        |row: ElementRef| row.child_elements().filter(|cell| cell.value().name() == "td").map(cell).collect_vec();
    let rows = all(page, "tbody > tr").into_iter().map(cells).filter(|cells| cells.len() >= 3).collect_vec();
    if rows.is_empty() {
        return Err(Error::input(format!("{file} has no table of commands"))
            .help("expected Selenese: rows of a command, a target and a value, or a suite's table of links"));
    }
    let mut commands = Vec::new();
    for (cells, number) in rows.iter().zip(1..).filter(|(cells, _)| !cells[0].is_empty()) {
        let written = cells[0].trim();
        let mut add = |operation| commands.push(Command::new(number, written, &cells[1], operation));
        let [target, value] = [1, 2].map(|column| computed(&cells[column], column, &mut add));
        let action = written.strip_suffix("AndWait");
        let row = Row { dialect: Dialect::Selenese, name: action.unwrap_or(written), target: &target, value: &value };
        add(row.operation(file, name, number)?);
        if action.is_some() {
            add(Operation::AwaitPage(None));
        }
    }
    Test::new(name, commands, Dialogs::Accept).map_err(|problem| at_step(file, name, problem))
}

/// An argument written `javascript{…}` becomes a variable that a step of its own sets.
fn computed(argument: &str, column: usize, add: &mut impl FnMut(Operation)) -> String {
    let Some(source) = argument.strip_prefix("javascript{").and_then(|rest| rest.strip_suffix('}')) else {
        return argument.to_owned();
    };
    let variable = format!("javascript {column}");
    add(Operation::Store(
        Probe::Script(Code { source: Template::parse(source), style: Style::Selenese }),
        variable.clone(),
    ));
    format!("${{{variable}}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Choice, Matching, Syntax, damaged};

    fn commands(rows: &str) -> Result<Vec<Command>> {
        let project = read("a.html", &format!("<table><tr><td colspan=3>Title{rows}</table>"), &|_| unreachable!())?;
        Ok(project.choose(&Choice::default())?.tests.remove(0).commands)
    }

    #[test]
    fn cells_are_read_as_the_ide_wrote_them() {
        let read = commands("<TR><TD>typeAndWait<td> q <td>a &amp;\n  b<br />&nbsp;c<!----><tr><td><td><td>").unwrap();
        assert_eq!(read[0].operation.templates()[1].as_literal(), Some("a & b\n c"));
        assert_eq!((read.len(), &read[1].operation), (2, &Operation::AwaitPage(None)));
    }

    #[test]
    fn expected_text_is_a_pattern() {
        let matching =
            |text: &str| match commands(&format!("<tr><td>verifyTitle<td>{text}<td>")).unwrap().remove(0).operation {
                Operation::Assert(condition) => condition.matching,
                other => panic!("{other:?}"),
            };
        assert_eq!(
            [matching("exact:a*"), matching("a: b"), matching("regexp:a")],
            [Matching::EXACT, Matching::EXACT, Matching::REGEX]
        );
        assert_eq!((matching("a*").syntax, matching("regexpi:a").any_case), (Syntax::Glob, true));
    }

    #[test]
    fn deep_or_damaged_files_are_refused_and_never_panic() {
        assert!(commands(&"<div></span>".repeat(100_000)).unwrap_err().message.contains("nested more than"));
        let whole = include_str!("../../samples/shop/journey.html");
        let refused =
            damaged(whole, "<>/&é$=\n", 2).filter(|text| read("a.html", text, &|_| unreachable!()).is_err()).count();
        assert!((10..300).contains(&refused), "{refused}");
    }
}
