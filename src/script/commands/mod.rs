//! The commands of Selenium IDE and of Selenese, which share most of their names.

mod accessors;

use std::time::Duration;

use super::{
    Code, Flow, Frame, Gesture, Locator, Mouse, Offset, Operation, Pattern, Piece, Probe, Style, Syntax, Template,
    Window, keys, project::at_step,
};
use crate::{Error, error::nearest};

/// Offered when a name is misspelt.
const EVERYDAY: &str = "open click doubleClick type sendKeys select check uncheck submit mouseOver pause store \
    storeText storeValue storeTitle storeAttribute assert assertText assertTitle assertValue verifyText \
    assertElementPresent waitForElementPresent waitForElementVisible waitForText setWindowSize selectFrame \
    selectWindow executeScript runScript elseIf while times forEach repeatIf";

const SEND_KEY_EVENT: &str = "const [type, key] = argument.split(/ (.*)/s);
    const keyCode = /^\\\\\\d+$/.test(key) ? Number(key.slice(1)) : key.toUpperCase().charCodeAt(0);
    element.dispatchEvent(new KeyboardEvent(type, {bubbles: true, cancelable: true, keyCode, key}))";

const CLEAR_SELECTION: &str = "element.selectedIndex = -1; element.dispatchEvent(new Event('change', {bubbles: true}))";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Ide3,
    /// It measures the mouse's place from the element's centre.
    Ide4,
    Selenese,
}

/// One row of a test.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub dialect: Dialect,
    pub name: &'a str,
    pub target: &'a str,
    pub value: &'a str,
}

/// Nothing for a name that is not known, and an error for a bad argument.
type Reading<T> = Result<Option<T>, String>;

impl Row<'_> {
    pub fn operation(self, file: &str, test: &str, number: usize) -> Result<Operation, Error> {
        let groups =
            [Self::of_page, Self::of_gesture, Self::of_dialog, Self::of_flow, Self::of_value, Self::of_accessor];
        let name = self.name;
        match groups.iter().find_map(|group| group(self).transpose()) {
            Some(read) => read.map_err(|problem| at_step(file, test, (number, format!("{name}: {problem}")))),
            None => Err(at_step(file, test, (number, format!("unknown command `{name}`"))).help(
                match nearest(name, EVERYDAY.split_whitespace()) {
                    Some(known) => format!("did you mean `{known}`?"),
                    None => "commands of plug-ins cannot be replayed; docs/scripts.md lists the commands".to_owned(),
                },
            )),
        }
    }

    fn is_selenese(self) -> bool {
        self.dialect == Dialect::Selenese
    }

    fn of_page(self) -> Reading<Operation> {
        let Self { target, value, .. } = self;
        Ok(Some(match self.name {
            "open" => Operation::Open(Template::parse(target)),
            "openWindow" => Operation::OpenWindow { url: Template::parse(target), name: Template::parse(value) },
            "goBack" => Operation::Back,
            "refresh" => Operation::Refresh,
            "waitForPageToLoad" => Operation::AwaitPage(milliseconds(target)?),
            "setWindowSize" => window_size(target).ok_or(format!("`{target}` is not a size like 1280x1024"))?,
            "selectFrame" => Operation::SelectFrame(self.frame()?),
            "selectWindow" => Operation::SelectWindow(window(target, Window::Number(0))),
            "selectPopUp" => Operation::SelectWindow(window(target, Window::Popup)),
            "deselectPopUp" => Operation::SelectWindow(Window::Number(0)),
            "waitForPopUp" => Operation::AwaitWindow(window(target, Window::Popup), milliseconds(value)?),
            "close" => Operation::CloseWindow,
            "deleteCookie" => Operation::DeleteCookies(Some(Template::parse(target))),
            "deleteAllVisibleCookies" => Operation::DeleteCookies(None),
            "createCookie" => {
                let cookie =
                    serde_json::Value::from(format!("{target}; {}", value.replace(',', ";").replace('_', "-")));
                Operation::Run { code: self.code(&format!("document.cookie = {cookie}"), Style::Body), variable: None }
            }
            // Old files give the time as the value.
            "pause" => Operation::Pause(number(if target.is_empty() { value } else { target })?),
            "setTimeout" => milliseconds(target)?.map_or(Operation::Nothing, Operation::SetTimeout),
            "echo"
            | "debugger"
            | "break"
            | "setSpeed"
            | "highlight"
            | "windowFocus"
            | "windowMaximize"
            | "captureEntirePageScreenshot"
            | "waitForFrameToLoad"
            | "setMouseSpeed"
            | "allowNativeXpath" => Operation::Nothing,
            _ => return Ok(None),
        }))
    }

    fn of_gesture(self) -> Reading<Operation> {
        let Self { name, value, .. } = self;
        let text = || Template::parse(value);
        let mouse = |action| Ok::<_, String>(Gesture::Mouse(action, self.offset()?));
        let gesture = match name {
            "click" => Gesture::Click,
            "clickAt" if value.is_empty() => Gesture::Click,
            "clickAt" => mouse(Mouse::Click)?,
            "doubleClick" | "doubleClickAt" => mouse(Mouse::DoubleClick)?,
            "contextMenu" | "contextMenuAt" => mouse(Mouse::RightClick)?,
            "mouseOver" | "mouseMove" | "mouseMoveAt" => mouse(Mouse::Move)?,
            "mouseDown" | "mouseDownAt" => mouse(Mouse::Down)?,
            "mouseUp" | "mouseUpAt" => mouse(Mouse::Up)?,
            "mouseOut" => Gesture::MouseOut,
            "dragAndDropToObject" => Gesture::DragTo(self.locator(value)?),
            "dragAndDrop" => point(value).map(|(x, y)| Gesture::DragBy(x as i32, y as i32))?,
            "type" => Gesture::Type(text()),
            "sendKeys" | "typeKeys" => Gesture::SendKeys(Template::parse_with_keys(value)?),
            "keyPress" => Gesture::SendKeys(pressed(value)),
            "keyDown" | "keyUp" => {
                Gesture::Script(SEND_KEY_EVENT, Template::parse(&format!("{} {value}", name.to_lowercase())))
            }
            "editContent" => Gesture::EditContent(text()),
            "check" | "uncheck" => Gesture::SetChecked(name == "check"),
            "select" | "addSelection" | "removeSelection" => self.selection(name != "removeSelection"),
            "removeAllSelections" => Gesture::Script(CLEAR_SELECTION, Template::default()),
            "submit" => Gesture::Submit,
            "fireEvent" => Gesture::fire(text()),
            "focus" => Gesture::fire(Template::text("focus")),
            _ => return Ok(None),
        };
        Ok(Some(Operation::Act(self.locator(self.target)?, gesture)))
    }

    fn of_dialog(self) -> Reading<Operation> {
        let text = || Some(Template::parse(self.target));
        let (is_open, accept, text) = match self.name {
            "acceptAlert" | "acceptConfirmation" | "webdriverChooseOkOnVisibleConfirmation" => (true, true, None),
            "dismissConfirmation"
            | "dismissPrompt"
            | "webdriverChooseCancelOnVisibleConfirmation"
            | "webdriverChooseCancelOnVisiblePrompt" => (true, false, None),
            "answerPrompt" | "webdriverAnswerOnVisiblePrompt" => (true, true, text()),
            "chooseOkOnNextConfirmation" => (false, true, None),
            "chooseCancelOnNextConfirmation" | "chooseCancelOnNextPrompt" => (false, false, None),
            "answerOnNextPrompt" => (false, true, text()),
            _ => return Ok(None),
        };
        Ok(Some(if is_open {
            Operation::AnswerDialog { accept, text }
        } else {
            Operation::AnswerNextDialog { accept, text }
        }))
    }

    fn of_flow(self) -> Reading<Operation> {
        let Self { target, value, .. } = self;
        let condition = || match target {
            "" => Err("the condition is empty".to_owned()),
            _ => Ok(self.code(target, Style::Expression)),
        };
        let limit = || match value {
            "" => Ok(Flow::MOST_ROUNDS),
            _ => value.parse().map_err(|_| format!("`{value}` is not a number of rounds")),
        };
        Ok(Some(Operation::Flow(match self.name {
            "if" => Flow::If(condition()?),
            "elseIf" => Flow::ElseIf(condition()?),
            "else" => Flow::Else,
            "end" | "endIf" | "endWhile" => Flow::End,
            "while" => Flow::While(condition()?, limit()?),
            "do" => Flow::Do,
            "repeatIf" => Flow::RepeatIf(condition()?, limit()?),
            "times" => Flow::Times(number(target)?, limit()?),
            "forEach" => Flow::ForEach { array: variable(target)?, item: variable(value)? },
            "run" => Flow::Run(Template::parse(target)),
            "label" => Flow::Label(target.to_owned()),
            "goto" | "gotolabel" | "gotoLabel" => Flow::Goto { label: target.to_owned(), when: None },
            "gotoIf" => Flow::Goto { label: value.to_owned(), when: Some(condition()?) },
            _ => return Ok(None),
        })))
    }

    fn of_value(self) -> Reading<Operation> {
        let Self { target, value, .. } = self;
        Ok(Some(match self.name {
            "runScript" | "getEval" => {
                Operation::Run { code: self.code(target, Style::Body), variable: variable(value).ok() }
            }
            "executeScript" | "executeAsyncScript" => Operation::Run {
                code: Code { source: Template::parse(target), style: Style::Body },
                variable: variable(value).ok(),
            },
            "store" => Operation::Store(Probe::Text(Template::parse(target)), variable(value)?),
            "storeJson" => Operation::StoreJson(Template::parse(target), variable(value)?),
            _ => return Ok(None),
        }))
    }

    fn locator(self, target: &str) -> Result<Locator, String> {
        if self.is_selenese() { Locator::of_selenese(target) } else { Locator::of_ide(target) }
    }

    /// `style` is that of Selenium IDE.
    fn code(self, source: &str, style: Style) -> Code {
        Code { source: Template::parse(source), style: if self.is_selenese() { Style::Selenese } else { style } }
    }

    fn offset(self) -> Result<Option<Offset>, String> {
        let given = (self.name.ends_with("At") && !self.value.is_empty()).then(|| point(self.value)).transpose()?;
        Ok(given.map(|(x, y)| Offset { x, y, from_centre: self.dialect == Dialect::Ide4 }))
    }

    fn selection(self, selected: bool) -> Gesture {
        let prefixed = |by: &'static str| Some((by, self.value.strip_prefix(by)?.strip_prefix('=')?));
        let (by, text) =
            ["label", "value", "id", "index"].into_iter().find_map(prefixed).unwrap_or(("label", self.value));
        let syntax = if self.is_selenese() { Syntax::Glob } else { Syntax::Plain };
        let option = Pattern::with_prefix(text.strip_prefix("mostly-equals:").unwrap_or(text), syntax);
        Gesture::Select { by, option, first_index: u8::from(!self.is_selenese()), selected }
    }

    fn frame(self) -> Result<Frame, String> {
        Ok(match self.target.split_once('=') {
            Some(("relative", "top")) => Frame::Top,
            Some(("relative", "parent" | "up")) => Frame::Parent,
            Some(("index", index)) => {
                Frame::Index(index.parse().map_err(|_| format!("`{index}` is not a frame's number"))?)
            }
            _ => Frame::Element(self.locator(self.target)?),
        })
    }
}

fn window(target: &str, unnamed: Window) -> Window {
    match (target.split_once('='), target.strip_prefix("win_ser_")) {
        (Some(("handle", handle)), _) => Window::Handle(Template::parse(handle)),
        (Some(("name" | "title" | "var", name)), _) => Window::Called(Template::parse(name)),
        (_, Some(number)) => Window::Number(number.parse().unwrap_or_default()),
        _ if matches!(target, "" | "null") => unnamed,
        _ if target == "_blank" => Window::Popup,
        _ => Window::Called(Template::parse(target)),
    }
}

/// Version 1.0 files write a variable's name as `${name}`.
fn variable(name: &str) -> Result<String, String> {
    match name.strip_prefix("${").and_then(|name| name.strip_suffix('}')).unwrap_or(name) {
        "" => Err("the variable has no name".to_owned()),
        name => Ok(name.to_owned()),
    }
}

/// A character, or its code after a backslash.
fn pressed(key: &str) -> Template {
    let code = key.strip_prefix('\\').and_then(|code| code.parse::<u8>().ok());
    let named = [(8, "BACK_SPACE"), (9, "TAB"), (13, "ENTER"), (27, "ESCAPE")]
        .into_iter()
        .find(|(known, _)| Some(*known) == code);
    match (named.and_then(|(_, name)| keys::code(name)), code) {
        (Some(key), _) => Template(vec![Piece::Key(key)]),
        (None, Some(code)) => Template::text(&char::from(code).to_string()),
        (None, None) => Template::parse(key),
    }
}

fn point(text: &str) -> Result<(f64, f64), String> {
    let coordinate = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.abs() < 1e6);
    let point = text.split_once(',').and_then(|(x, y)| coordinate(x).zip(coordinate(y)));
    point.ok_or(format!("`{text}` is not a place like 10,20"))
}

fn window_size(size: &str) -> Option<Operation> {
    let (width, height) = size.split_once(['x', 'X'])?;
    Some(Operation::Resize { width: width.trim().parse().ok()?, height: height.trim().parse().ok()? })
}

/// A whole number, or variables that will give one.
fn number(text: &str) -> Result<Template, String> {
    let template = Template::parse(if text.is_empty() { "0" } else { text });
    let is_bad = template.as_literal().is_some_and(|text| text.parse::<u32>().is_err());
    if is_bad { Err(format!("`{text}` is not a whole number")) } else { Ok(template) }
}

/// Nothing where the limit is left to the default, as one in a variable is.
fn milliseconds(text: &str) -> Result<Option<Duration>, String> {
    if text.is_empty() || text.contains("${") {
        return Ok(None);
    }
    let count: u32 = text.parse().map_err(|_| format!("`{text}` is not a number of milliseconds"))?;
    Ok(Some(Duration::from_millis(count.into())))
}
