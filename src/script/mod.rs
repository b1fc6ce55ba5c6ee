//! A functional test as typed commands, whatever format it was written in.

mod binding;
mod keys;
pub mod side;
mod template;

use std::time::Duration;

pub use template::{Piece, Template};

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    /// The base URL as the file gives it, which may be empty.
    pub base_url: String,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// Position in the test, from 1.
    pub number: usize,
    pub name: String,
    pub target: String,
    pub comment: String,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Open(Template),
    Resize {
        width: u32,
        height: u32,
    },
    /// Does something to the element that a locator finds.
    Act(Locator, Gesture),
    SelectFrame(Frame),
    AnswerDialog {
        accept: bool,
        text: Option<Template>,
    },
    Run {
        code: Template,
        variable: Option<String>,
    },
    Store(Probe, String),
    StoreJson(Template, String),
    Assert(Condition),
    Wait(Condition, Option<Duration>),
    Pause(Duration),
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gesture {
    Click,
    DoubleClick,
    Hover,
    Type(Template),
    SendKeys(Template),
    EditContent(Template),
    SetChecked(bool),
    Select { option: Template, selected: bool },
    Submit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Top,
    Parent,
    Index(u16),
    Element(Locator),
}

/// Something that can be read from the browser.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Text(Template),
    Title,
    Dialog,
    Element(Locator, Property),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    Text,
    Value,
    Attribute(String),
    SelectedLabel,
    Count,
    Present,
    Visible,
    Checked,
    Editable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub probe: Probe,
    /// Spellings of what the probe should read; any one will do. Booleans read `true`.
    pub expected: Vec<Template>,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Locator {
    pub strategy: Strategy,
    pub query: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Id,
    Name,
    Css,
    Xpath,
    LinkText,
    PartialLinkText,
}

impl Command {
    /// What a tester calls this step: its comment, or else the command and what it acts on.
    pub fn label(&self) -> String {
        let subject = match (&self.operation, self.target.split_once('=')) {
            (operation, Some((prefix, rest)))
                if operation.locator().is_some() && prefix.chars().all(char::is_alphabetic) =>
            {
                rest
            }
            // A label ends up in every report, so it leaves out what could be a password or a key.
            (Operation::Open(_), _) => {
                let address = self.target.split(['?', '#']).next().unwrap_or_default();
                address
                    .rsplit_once('@')
                    .filter(|(before, _)| before.matches('/').count() == 2)
                    .map_or(address, |(_, after)| after)
            }
            (Operation::Run { .. } | Operation::AnswerDialog { .. } | Operation::Nothing, _) => "",
            (Operation::Store(Probe::Text(_), _) | Operation::StoreJson(..), _) => "",
            _ => &self.target,
        };
        let label = match self.comment.trim() {
            "" => format!("{} {subject}", self.name),
            comment => comment.to_owned(),
        };
        label.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Property {
    /// Whether it reads `true` or `false`.
    pub fn is_state(&self) -> bool {
        matches!(self, Self::Present | Self::Visible | Self::Checked | Self::Editable)
    }
}

impl Condition {
    pub fn expects_absence(&self) -> bool {
        self.negated && matches!(self.probe, Probe::Element(_, Property::Present | Property::Visible))
    }
}

impl Operation {
    /// Whether this is something that a user does, which can make the browser send requests.
    pub fn interacts(&self) -> bool {
        matches!(self, Self::Open(_) | Self::Act(..) | Self::AnswerDialog { .. } | Self::Run { .. })
    }

    /// The variable that this operation sets.
    pub fn stores(&self) -> Option<&str> {
        match self {
            Self::Store(_, variable) | Self::StoreJson(_, variable) => Some(variable),
            Self::Run { variable, .. } => variable.as_deref(),
            _ => None,
        }
    }

    pub fn locator(&self) -> Option<&Locator> {
        match self {
            Self::Act(locator, _) | Self::SelectFrame(Frame::Element(locator)) => Some(locator),
            _ => match self.probe()? {
                Probe::Element(locator, _) => Some(locator),
                _ => None,
            },
        }
    }

    fn probe(&self) -> Option<&Probe> {
        match self {
            Self::Store(probe, _) => Some(probe),
            Self::Assert(condition) | Self::Wait(condition, _) => Some(&condition.probe),
            _ => None,
        }
    }

    /// Every argument in which a variable must be set.
    pub fn templates(&self) -> Vec<&Template> {
        let mut templates: Vec<_> = self.locator().map(|locator| &locator.query).into_iter().collect();
        match self {
            Self::Open(text)
            | Self::StoreJson(text, _)
            | Self::AnswerDialog { text: Some(text), .. }
            | Self::Act(_, Gesture::Type(text) | Gesture::SendKeys(text) | Gesture::EditContent(text))
            | Self::Act(_, Gesture::Select { option: text, .. }) => templates.push(text),
            Self::Assert(condition) | Self::Wait(condition, _) => templates.extend(&condition.expected),
            _ => {}
        }
        if let Some(Probe::Text(text)) = self.probe() {
            templates.push(text);
        }
        templates
    }
}
