//! Reads Selenium IDE's `.side` files, versions 3 and 4.

use std::{collections::HashMap, time::Duration};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Command, Dialogs, Locator, Operation, Project, Test,
    commands::{Dialect, Row},
    project::{Suite, at_step},
};
use crate::{Error, Result};

/// How long the IDE waits for a window, in milliseconds.
const WINDOW_TIMEOUT: u64 = 2000;

#[derive(Deserialize)]
struct SideProject {
    version: Option<Value>,
    name: Option<String>,
    url: Option<String>,
    tests: Vec<SideTest>,
    suites: Option<Vec<SideSuite>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SideSuite {
    name: String,
    #[serde(default)]
    tests: Vec<String>,
    persist_session: Option<bool>,
    parallel: Option<bool>,
}

#[derive(Deserialize)]
struct SideTest {
    #[serde(default)]
    id: String,
    name: String,
    commands: Vec<SideCommand>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SideCommand {
    command: Option<String>,
    target: Option<String>,
    value: Option<String>,
    comment: Option<String>,
    skip: Option<bool>,
    /// Each is a locator, alone or with the name of what made it.
    targets: Option<Vec<Value>>,
    fallback_targets: Option<Vec<Value>>,
    target_fallback: Option<Vec<Value>>,
    opens_window: Option<bool>,
    window_handle_name: Option<String>,
    window_timeout: Option<Value>,
}

pub fn read(file: &str, text: &str) -> Result<Project> {
    let project: SideProject = serde_json::from_str(text).map_err(|cause| {
        Error::json(file, text, &cause).help("expected a Selenium IDE project; save it from the IDE again")
    })?;
    let dialect = if project.version.is_some_and(|version| version == "3.0") { Dialect::Ide4 } else { Dialect::Ide3 };
    let positions: HashMap<_, _> = project.tests.iter().map(|test| &test.id).zip(0..).collect();
    let suite = |suite: SideSuite| Suite {
        name: suite.name,
        tests: suite.tests.iter().filter_map(|id| positions.get(id).copied()).collect(),
        shares_browser: suite.persist_session == Some(true) && suite.parallel != Some(true),
        is_parallel: suite.parallel == Some(true),
    };
    Ok(Project {
        file: file.to_owned(),
        name: project.name.unwrap_or_default(),
        base_url: project.url.unwrap_or_default(),
        suites: project.suites.into_iter().flatten().map(suite).collect(),
        tests: project.tests.iter().map(|raw| (raw.name.trim().to_owned(), test(file, raw, dialect))).collect(),
    })
}

fn test(file: &str, raw: &SideTest, dialect: Dialect) -> Result<Test> {
    let commands = raw.commands.iter().zip(1..).map(|(step, number)| step.read(file, &raw.name, number, dialect));
    let commands = with_alerts_closed(commands.flatten_ok().try_collect()?);
    Test::new(&raw.name, commands, Dialogs::Wait).map_err(|problem| at_step(file, &raw.name, problem))
}

impl SideCommand {
    fn read(&self, file: &str, test: &str, number: usize, dialect: Dialect) -> Result<Option<Command>> {
        let [name, target, value, comment] = [&self.command, &self.target, &self.value, &self.comment]
            .map(|cell| cell.as_deref().unwrap_or_default().trim());
        if name.is_empty() || name.starts_with("//") || self.skip == Some(true) {
            return Ok(None);
        }
        let row = Row { dialect, name, target: &unescape(target), value: &unescape(value) };
        let mut operation = row.operation(file, test, number)?;
        if let Some(locator) = operation.locator_mut() {
            locator.fallbacks = self.fallbacks(locator);
        }
        let timeout =
            self.window_timeout.as_ref().and_then(|time| time.as_u64().or_else(|| time.as_str()?.parse().ok()));
        let handle = self.window_handle_name.clone().filter(|_| self.opens_window == Some(true));
        Ok(Some(Command {
            comment: comment.to_owned(),
            opens_window: handle.map(|name| (name, Duration::from_millis(timeout.unwrap_or(WINDOW_TIMEOUT)))),
            ..Command::new(number, name, target, operation)
        }))
    }

    /// None for a target with a variable: the others were recorded for one of its values.
    fn fallbacks(&self, main: &Locator) -> Vec<Locator> {
        let listed = [&self.targets, &self.fallback_targets, &self.target_fallback].into_iter().flatten().flatten();
        let texts = listed.filter_map(|listed| listed.get(0).unwrap_or(listed).as_str()).unique();
        let is_other = |locator: &Locator| locator != main && main.query.as_literal().is_some();
        texts.filter_map(|text| Locator::of_ide(text).ok()).filter(is_other).collect()
    }
}

/// Version 3's `assertAlert` also closes the alert; version 4 has a step of its own for that.
fn with_alerts_closed(commands: Vec<Command>) -> Vec<Command> {
    let mut all = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        all.push(command.clone());
        let answered =
            matches!(commands.get(index + 1), Some(Command { operation: Operation::AnswerDialog { .. }, .. }));
        if command.name == "assertAlert" && !answered {
            all.push(Command { operation: Operation::AnswerDialog { accept: true, text: None }, ..command.clone() });
        }
    }
    all
}

fn unescape(argument: &str) -> String {
    argument.split(r"\\").map(|text| text.replace(r"\n", "\n").replace(r"\r", "\r")).join(r"\")
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;
    use crate::script::{Choice, Piece, Script, damaged};

    pub fn script_of(commands: &[[&str; 3]]) -> Result<Script> {
        let commands: Vec<_> =
            commands.iter().map(|[c, t, v]| json!({"command": c, "target": t, "value": v})).collect();
        read("a.side", &json!({"tests": [{"name": "T", "commands": commands}]}).to_string())?.choose(&Choice::default())
    }

    fn chosen(project: &serde_json::Value, tests: &[&str]) -> (String, String) {
        let choice = Choice { tests: tests.iter().map(ToString::to_string).collect(), suite: None };
        let script = read("a.side", &project.to_string()).unwrap().choose(&choice).unwrap();
        let names = |tests: &[Test]| tests.iter().map(|test| &test.name).join(" ");
        (names(&script.tests), names(&script.modules))
    }

    #[test]
    fn a_test_that_others_run_is_a_module_and_a_suite_in_one_browser_is_one_test() {
        let test = |name: &str, command: &str, target: &str| json!({"id": name, "name": name, "commands": [{"command": command, "target": target}]});
        let tests =
            [test("login", "open", "/"), test("buy", "run", "login"), test("a", "open", "/"), test("b", "open", "/")];
        let project = json!({"tests": tests, "suites": [{"name": "ab", "persistSession": true, "tests": ["a", "b"]}]});
        assert_eq!(chosen(&project, &[]), ("ab buy".into(), "login a b".into()));
        assert_eq!(chosen(&project, &["login", "b"]), ("login b".into(), String::new()));
    }

    #[test]
    fn broken_flow_names_its_step() {
        let message =
            |commands: &[[&str; 3]]| script_of(commands).unwrap_err().message.replace("a.side: test \"T\", ", "");
        assert_eq!(message(&[["open", "/", ""], ["times", "2", ""]]), "step 2: `times` is never closed");
        assert_eq!(message(&[["do", "", ""], ["end", "", ""]]), "step 2: `end` closes no block of its kind");
        assert_eq!(message(&[["if", "1", ""], ["else", "", ""], ["else", "", ""]]), "step 3: `else` follows no `if`");
        assert_eq!(message(&[["run", "absent", ""]]), "step 1: there is no test \"absent\" to run");
    }

    #[test]
    fn disabled_steps_are_skipped_but_counted() {
        let script = script_of(&[["//click", "", ""], ["", "", ""], ["sendKeys", "id=q", r"a\n${KEY_ENTER}"]]).unwrap();
        let [command] = &script.tests[0].commands[..] else { panic!("expected one command") };
        assert_eq!((command.number, command.label().as_str()), (3, "sendKeys q"));
        assert_eq!(command.operation.templates()[1].0, [Piece::Text("a\n".into()), Piece::Key('\u{e007}')]);
    }

    #[test]
    fn a_label_holds_no_secret() {
        let script =
            script_of(&[["open", "http://me:secret@app.test/a?key=secret", ""], ["answerPrompt", "secret", ""]])
                .unwrap();
        assert_eq!(
            script.tests[0].commands.iter().map(Command::label).collect_vec(),
            ["open app.test/a", "answerPrompt"]
        );
    }

    #[test]
    fn a_misspelt_command_names_its_step_and_the_right_spelling() {
        let error = script_of(&[["open", "/", ""], ["clik", "id=a", ""]]).unwrap_err();
        assert_eq!(error.message, "a.side: test \"T\", step 2: unknown command `clik`");
        assert_eq!(error.help.unwrap(), "did you mean `click`?");
    }

    #[test]
    fn damaged_files_never_panic() {
        let whole = include_str!("../../samples/shop/journey.side");
        let refused = damaged(whole, "\"{}[],:\\é$=\n", 1).filter(|text| read("a.side", text).is_err()).count();
        assert!((60..300).contains(&refused), "{refused}");
    }
}
