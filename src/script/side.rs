//! Reads Selenium IDE's `.side` files, versions 3 and 4.

use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::{
    Command, Condition, Frame, Gesture, Locator, Operation, Probe, Property, Script, Strategy, Template, Test,
};
use crate::{Error, Result, error::nearest, names::Namespace};

/// Commands of Selenium IDE that cannot be replayed.
const UNSUPPORTED: &str = "if elseIf else end while do repeatIf times forEach run selectWindow close \
    storeWindowHandle mouseDown mouseUp mouseDownAt mouseUpAt mouseMoveAt mouseOut dragAndDropToObject";

/// Offered when a name is misspelt.
const EVERYDAY: &str = "open click doubleClick type sendKeys select check uncheck submit mouseOver pause store \
    storeText storeValue storeTitle storeAttribute assert assertText assertTitle assertValue verifyText \
    assertElementPresent waitForElementPresent waitForElementVisible waitForText setWindowSize selectFrame \
    executeScript runScript";

#[derive(Deserialize)]
struct Project {
    name: Option<String>,
    url: Option<String>,
    tests: Vec<SideTest>,
    suites: Option<Vec<Suite>>,
}

#[derive(Deserialize)]
struct Suite {
    name: String,
    #[serde(default)]
    tests: Vec<String>,
}

#[derive(Deserialize)]
struct SideTest {
    #[serde(default)]
    id: String,
    name: String,
    commands: Vec<SideCommand>,
}

#[derive(Deserialize)]
struct SideCommand {
    command: Option<String>,
    target: Option<String>,
    value: Option<String>,
    comment: Option<String>,
    skip: Option<bool>,
}

/// Which tests to take. With neither name, all of them.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub tests: Vec<String>,
    pub suite: Option<String>,
}

pub fn read(file: &str, text: &str, choice: &Choice) -> Result<Script> {
    let project: Project = serde_json::from_str(text).map_err(|cause| {
        Error::json(file, text, &cause).help("expected a Selenium IDE project; save it from the IDE again")
    })?;
    let mut names = Namespace::default();
    let mut tests = Vec::new();
    for test in chosen(file, &project, choice)? {
        let commands = test.commands.iter().zip(1..).map(|(raw, number)| command(file, &test.name, number, raw));
        let commands: Vec<_> = commands.flatten_ok().try_collect()?;
        let commands = with_alerts_closed(commands);
        if !commands.is_empty() {
            tests.push(Test { name: names.claim_label(test.name.trim()), commands });
        }
    }
    if tests.is_empty() {
        return Err(Error::input(format!("{file} has no test with a command")));
    }
    Ok(Script { name: project.name.unwrap_or_default(), base_url: project.url.unwrap_or_default(), tests })
}

fn chosen<'a>(file: &str, project: &'a Project, choice: &Choice) -> Result<Vec<&'a SideTest>> {
    let absent = |kind: &str, name: &str, known: Vec<&str>| {
        Error::input(format!("{file} has no {kind} \"{name}\"")).help(format!("it has: {}", known.join(", ")))
    };
    let mut tests: Vec<_> = project.tests.iter().collect();
    if let Some(name) = &choice.suite {
        let suites = project.suites.as_deref().unwrap_or_default();
        let suite = suites.iter().find(|suite| suite.name == *name);
        let suite = suite.ok_or_else(|| absent("suite", name, suites.iter().map(|s| s.name.as_str()).collect()))?;
        tests.retain(|test| suite.tests.contains(&test.id));
    }
    if let Some(name) = choice.tests.iter().find(|name| tests.iter().all(|test| test.name != **name)) {
        return Err(absent("test", name, tests.iter().map(|test| test.name.as_str()).collect()));
    }
    tests.retain(|test| choice.tests.is_empty() || choice.tests.contains(&test.name));
    Ok(tests)
}

fn command(file: &str, test: &str, number: usize, raw: &SideCommand) -> Result<Option<Command>> {
    let [name, target, value, comment] =
        [&raw.command, &raw.target, &raw.value, &raw.comment].map(|cell| cell.as_deref().unwrap_or_default().trim());
    if name.is_empty() || name.starts_with("//") || raw.skip == Some(true) {
        return Ok(None);
    }
    let at_step = |problem: String| Error::input(format!("{file}: test \"{test}\", step {number}: {problem}"));
    let operation = operation(name, &unescape(target), &unescape(value))
        .map_err(|problem| at_step(format!("{name}: {problem}")))?;
    let Some(operation) = operation else {
        if UNSUPPORTED.split_whitespace().any(|known| known == name) {
            return Err(at_step(format!("the command `{name}` is not supported"))
                .help("choose other tests with --test, or disable the step; docs/scripts.md lists the commands"));
        }
        return Err(at_step(format!("unknown command `{name}`")).help(
            match nearest(name, EVERYDAY.split_whitespace()) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "commands of plug-ins cannot be replayed; docs/scripts.md lists the commands".to_owned(),
            },
        ));
    };
    Ok(Some(Command {
        number,
        name: name.to_owned(),
        target: target.to_owned(),
        comment: comment.to_owned(),
        operation,
    }))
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

fn operation(name: &str, target: &str, value: &str) -> Result<Option<Operation>, String> {
    let act = |gesture| locator(target).map(|locator| Operation::Act(locator, gesture));
    let store =
        |property| Ok::<_, String>(Operation::Store(Probe::Element(locator(target)?, property), variable(value)?));
    let answer = |accept, text| Operation::AnswerDialog { accept, text };
    let text = || Template::parse(value);
    Ok(Some(match name {
        "open" => Operation::Open(Template::parse(target)),
        "setWindowSize" => window_size(target).ok_or(format!("`{target}` is not a size like 1280x1024"))?,
        "click" | "clickAt" => act(Gesture::Click)?,
        "doubleClick" | "doubleClickAt" => act(Gesture::DoubleClick)?,
        "mouseOver" => act(Gesture::Hover)?,
        "type" => act(Gesture::Type(text()))?,
        "sendKeys" => act(Gesture::SendKeys(Template::parse_with_keys(value)?))?,
        "editContent" => act(Gesture::EditContent(text()))?,
        "check" | "uncheck" => act(Gesture::SetChecked(name == "check"))?,
        "select" | "addSelection" | "removeSelection" => {
            act(Gesture::Select { option: text(), selected: name != "removeSelection" })?
        }
        "submit" => act(Gesture::Submit)?,
        "selectFrame" => Operation::SelectFrame(frame(target)?),
        "acceptAlert" | "acceptConfirmation" | "webdriverChooseOkOnVisibleConfirmation" => answer(true, None),
        "dismissConfirmation"
        | "dismissPrompt"
        | "webdriverChooseCancelOnVisibleConfirmation"
        | "webdriverChooseCancelOnVisiblePrompt" => answer(false, None),
        "answerPrompt" | "webdriverAnswerOnVisiblePrompt" => answer(true, Some(Template::parse(target))),
        "runScript" | "executeScript" | "executeAsyncScript" => {
            Operation::Run { code: Template::parse(target), variable: variable(value).ok() }
        }
        "store" => Operation::Store(Probe::Text(Template::parse(target)), variable(value)?),
        "storeJson" => Operation::StoreJson(Template::parse(target), variable(value)?),
        "storeText" => store(Property::Text)?,
        "storeValue" => store(Property::Value)?,
        "storeXpathCount" | "storeElementCount" => store(Property::Count)?,
        "storeTitle" => Operation::Store(Probe::Title, variable(value).or_else(|_| variable(target))?),
        "storeAttribute" => {
            let (element, attribute) = target.rsplit_once('@').ok_or("the target must end in @attribute")?;
            Operation::Store(
                Probe::Element(locator(element)?, Property::Attribute(attribute.to_owned())),
                variable(value)?,
            )
        }
        "pause" => Operation::Pause(milliseconds(if target.is_empty() { value } else { target })?.unwrap_or_default()),
        // Version 3 records each answer to a dialog twice; WebDriver can give only the second.
        "chooseOkOnNextConfirmation"
        | "chooseCancelOnNextConfirmation"
        | "answerOnNextPrompt"
        | "chooseCancelOnNextPrompt"
        | "echo"
        | "debugger"
        | "setSpeed" => Operation::Nothing,
        _ => return test_of_state(name, target, value),
    }))
}

/// The `assert…`, `verify…` and `waitFor…` families.
fn test_of_state(name: &str, target: &str, value: &str) -> Result<Option<Operation>, String> {
    let Some((family, subject)) =
        ["assert", "verify", "waitFor"].into_iter().find_map(|family| Some((family, name.strip_prefix(family)?)))
    else {
        return Ok(None);
    };
    let element = |property| locator(target).map(|locator| Probe::Element(locator, property));
    let mut limit = "";
    let (probe, expected) = match subject.replacen("Not", "", 1).as_str() {
        "" => (Probe::Text(Template::variable(&variable(target)?)), value),
        "Title" => (Probe::Title, target),
        "Alert" | "Confirmation" | "Prompt" => (Probe::Dialog, target),
        "Text" => (element(Property::Text)?, value),
        "Value" | "SelectedValue" => (element(Property::Value)?, value),
        "SelectedLabel" => (element(Property::SelectedLabel)?, value),
        state => {
            limit = value;
            let property = match state {
                "Checked" => Property::Checked,
                "Editable" | "ElementEditable" => Property::Editable,
                "ElementPresent" => Property::Present,
                "ElementVisible" => Property::Visible,
                _ => return Ok(None),
            };
            (element(property)?, "true")
        }
    };
    let condition = Condition { probe, expected: vec![Template::parse(expected)], negated: subject.contains("Not") };
    Ok(Some(match family {
        "waitFor" => Operation::Wait(condition, milliseconds(limit)?),
        _ => Operation::Assert(condition),
    }))
}

fn locator(target: &str) -> Result<Locator, String> {
    let (strategy, query) = match target.split_once('=') {
        Some(("id", query)) => (Strategy::Id, query),
        Some(("name", query)) => (Strategy::Name, query),
        Some(("css", query)) => (Strategy::Css, query),
        Some(("xpath", query)) => (Strategy::Xpath, query),
        Some(("linkText" | "link", query)) => (Strategy::LinkText, query),
        Some(("partialLinkText", query)) => (Strategy::PartialLinkText, query),
        _ if target.contains("//") => (Strategy::Xpath, target),
        Some((prefix, _)) => {
            return Err(format!("`{prefix}=` is not one of id=, name=, css=, xpath=, linkText=, partialLinkText="));
        }
        None => (Strategy::Id, target),
    };
    if query.is_empty() {
        return Err("the target is empty".to_owned());
    }
    Ok(Locator { strategy, query: Template::parse(query) })
}

fn frame(target: &str) -> Result<Frame, String> {
    Ok(match target.split_once('=') {
        Some(("relative", "top")) => Frame::Top,
        Some(("relative", "parent")) => Frame::Parent,
        Some(("index", index)) => {
            Frame::Index(index.parse().map_err(|_| format!("`{index}` is not a frame's number"))?)
        }
        _ => Frame::Element(locator(target)?),
    })
}

/// Version 1.0 files write a variable's name as `${name}`.
fn variable(name: &str) -> Result<String, String> {
    match name.strip_prefix("${").and_then(|name| name.strip_suffix('}')).unwrap_or(name) {
        "" => Err("the variable has no name".to_owned()),
        name => Ok(name.to_owned()),
    }
}

fn window_size(size: &str) -> Option<Operation> {
    let (width, height) = size.split_once(['x', 'X'])?;
    Some(Operation::Resize { width: width.trim().parse().ok()?, height: height.trim().parse().ok()? })
}

fn milliseconds(text: &str) -> Result<Option<Duration>, String> {
    if text.is_empty() {
        return Ok(None);
    }
    let count: u32 = text.parse().map_err(|_| format!("`{text}` is not a number of milliseconds"))?;
    Ok(Some(Duration::from_millis(count.into())))
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;
    use crate::script::Piece;

    pub fn script_of(commands: &[[&str; 3]]) -> Result<Script> {
        let commands: Vec<_> =
            commands.iter().map(|[c, t, v]| json!({"command": c, "target": t, "value": v})).collect();
        read("a.side", &json!({"tests": [{"name": "T", "commands": commands}]}).to_string(), &Choice::default())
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
        let mut random = fastrand::Rng::with_seed(1);
        let mut refused = 0;
        for _ in 0..500 {
            let mut text: Vec<char> = whole.chars().collect();
            let at = random.usize(..text.len());
            text[at] = random.choice("\"{}[],:\\é$=\n".chars().collect::<Vec<_>>()).unwrap();
            text.truncate(random.usize(at..text.len() * 4));
            refused += usize::from(read("a.side", &text.into_iter().collect::<String>(), &Choice::default()).is_err());
        }
        assert!((100..500).contains(&refused), "{refused}");
    }
}
