//! What a command does.

use std::time::Duration;

use super::{Flow, Locator, Matching, Pattern, Template};

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Open(Template),
    OpenWindow {
        url: Template,
        name: Template,
    },
    Back,
    Forward,
    Refresh,
    /// Waits until the page is another than before the last thing that the user did.
    AwaitPage(Option<Duration>),
    Resize {
        width: u32,
        height: u32,
    },
    /// Does something to the element that a locator finds.
    Act(Locator, Gesture),
    SelectFrame(Frame),
    SelectWindow(Window),
    AwaitWindow(Window, Option<Duration>),
    CloseWindow,
    AnswerDialog {
        accept: bool,
        text: Option<Template>,
    },
    /// Where dialogs are answered at once, says how.
    AnswerNextDialog {
        accept: bool,
        text: Option<Template>,
    },
    /// One by name, or all.
    DeleteCookies(Option<Template>),
    Run {
        code: Code,
        variable: Option<String>,
    },
    Store(Probe, String),
    StoreJson(Template, String),
    Assert(Condition),
    Wait(Condition, Option<Duration>),
    Pause(Template),
    /// How long the steps that follow may wait.
    SetTimeout(Duration),
    Flow(Flow),
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gesture {
    Click,
    /// At the element's centre, without an offset.
    Mouse(Mouse, Option<Offset>),
    MouseOut,
    DragTo(Locator),
    DragBy(i32, i32),
    Type(Template),
    SendKeys(Template),
    /// Without keys or events.
    SetValue(Template),
    EditContent(Template),
    SetChecked(bool),
    /// The options that have this `label`, `value`, `id` or `index`, which counts from `first_index`.
    Select {
        by: &'static str,
        option: Pattern,
        first_index: u8,
        selected: bool,
    },
    Submit,
    /// JavaScript in which `element` is the element and `argument` the text.
    Script(&'static str, Template),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    Move,
    Down,
    Up,
    Click,
    DoubleClick,
    RightClick,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offset {
    pub x: f64,
    pub y: f64,
    /// Or else from the top left corner.
    pub from_centre: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Top,
    Parent,
    Index(u16),
    Element(Locator),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Window {
    Handle(Template),
    /// In the order in which they were opened, from 0.
    Number(usize),
    /// The latest that is not the first.
    Popup,
    /// By its name, or else by its title.
    Called(Template),
}

/// JavaScript that runs in the page.
#[derive(Clone, Debug, PartialEq)]
pub struct Code {
    pub source: Template,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A function's body. Variables are passed to it as values.
    Body,
    Expression,
    /// Statements whose last value is the result. Variables are pasted as text, and are in `storedVars`.
    Selenese,
}

/// Something that can be read from the browser.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Text(Template),
    Title,
    Url,
    /// All the text that the page shows.
    PageText,
    Dialog,
    DialogPresent,
    WindowHandle,
    Cookie(Template),
    Script(Code),
    Element(Locator, Property),
    /// Reads `true` or `false`.
    Holds(Box<Condition>),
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
    /// What JavaScript returns in which `element` is the element and `argument` the text.
    Computed(&'static str, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub probe: Probe,
    /// Spellings of what the probe should read; any one will do. Booleans read `true`.
    pub expected: Vec<Template>,
    pub matching: Matching,
    pub negated: bool,
}

impl Gesture {
    /// Sends an event, by its name.
    pub fn fire(event: Template) -> Self {
        const FIRE: &str = "const type = argument.replace(/^on/, '');
            if (['focus', 'blur', 'click'].includes(type) && (type !== 'blur' || document.activeElement === element))
                return element[type]();
            const Kind = /^mouse|click/.test(type) ? MouseEvent : /^key/.test(type) ? KeyboardEvent : Event;
            element.dispatchEvent(new Kind(type, {bubbles: true, cancelable: true}))";
        Self::Script(FIRE, event)
    }

    /// What it puts into a control.
    pub fn text(&self) -> Option<&Template> {
        match self {
            Self::Type(text) | Self::SendKeys(text) | Self::SetValue(text) | Self::EditContent(text) => Some(text),
            Self::Select { option, .. } => Some(&option.text),
            _ => None,
        }
    }
}

impl Property {
    /// Whether it reads `true` or `false`.
    pub fn is_state(&self) -> bool {
        matches!(self, Self::Present | Self::Visible | Self::Checked | Self::Editable)
    }
}

impl Probe {
    pub fn locator(&self) -> Option<&Locator> {
        match self {
            Self::Element(locator, _) => Some(locator),
            Self::Holds(condition) => condition.probe.locator(),
            _ => None,
        }
    }

    /// Whether an element that is not there is an answer, and not a reason to wait or to look elsewhere.
    pub fn counts(&self) -> bool {
        matches!(self, Self::Element(_, Property::Count | Property::Present | Property::Visible) | Self::Holds(_))
    }
}

impl Condition {
    pub fn new(probe: Probe, Pattern { text, matching }: Pattern) -> Self {
        Self { probe, expected: vec![text], matching, negated: false }
    }

    pub fn is_true(probe: Probe) -> Self {
        Self::new(probe, Pattern::exact(Template::text("true")))
    }

    #[must_use]
    pub fn negated_if(mut self, negated: bool) -> Self {
        self.negated ^= negated;
        self
    }

    /// Whether it cannot hold without its element.
    pub fn needs_element(&self) -> bool {
        match &self.probe {
            Probe::Element(_, Property::Present | Property::Visible) => !self.negated,
            probe => probe.locator().is_some() && !probe.counts(),
        }
    }
}

impl Operation {
    /// Whether this is something that a user does, which can make the browser send requests.
    pub fn interacts(&self) -> bool {
        matches!(
            self,
            Self::Open(_)
                | Self::OpenWindow { .. }
                | Self::Back
                | Self::Forward
                | Self::Refresh
                | Self::CloseWindow
                | Self::Act(..)
                | Self::AnswerDialog { .. }
                | Self::Run { .. }
        )
    }

    /// The variable that this operation sets.
    pub fn stores(&self) -> Option<&str> {
        match self {
            Self::Store(_, variable) | Self::StoreJson(_, variable) => Some(variable),
            Self::Flow(Flow::ForEach { item, .. }) => Some(item),
            Self::Run { variable, .. } => variable.as_deref(),
            _ => None,
        }
    }

    pub fn locator(&self) -> Option<&Locator> {
        match self {
            Self::Act(locator, _) | Self::SelectFrame(Frame::Element(locator)) => Some(locator),
            _ => self.probe()?.locator(),
        }
    }

    pub(super) fn locator_mut(&mut self) -> Option<&mut Locator> {
        match self {
            Self::Act(locator, _)
            | Self::SelectFrame(Frame::Element(locator))
            | Self::Store(Probe::Element(locator, _), _)
            | Self::Assert(Condition { probe: Probe::Element(locator, _), .. })
            | Self::Wait(Condition { probe: Probe::Element(locator, _), .. }, _) => Some(locator),
            _ => None,
        }
    }

    fn probe(&self) -> Option<&Probe> {
        match self {
            Self::Store(probe, _) => Some(probe),
            Self::Assert(condition) | Self::Wait(condition, _) => Some(&condition.probe),
            _ => None,
        }
    }

    /// The JavaScript that it runs.
    pub fn code(&self) -> Option<&Code> {
        match (self, self.probe()) {
            (Self::Run { code, .. }, _) | (_, Some(Probe::Script(code))) => Some(code),
            (Self::Flow(flow), _) => flow.condition(),
            _ => None,
        }
    }

    /// Every argument in which a variable must be set.
    pub fn templates(&self) -> Vec<&Template> {
        let mut templates: Vec<_> = self.locator().map(|locator| &locator.query).into_iter().collect();
        match self {
            Self::Open(text)
            | Self::OpenWindow { url: text, .. }
            | Self::StoreJson(text, _)
            | Self::Pause(text)
            | Self::SelectWindow(Window::Handle(text) | Window::Called(text))
            | Self::Flow(Flow::Run(text) | Flow::Times(text, _))
            | Self::AnswerDialog { text: Some(text), .. }
            | Self::AnswerNextDialog { text: Some(text), .. } => templates.push(text),
            Self::Act(_, Gesture::DragTo(locator)) => templates.push(&locator.query),
            Self::Act(_, gesture) => templates.extend(gesture.text()),
            Self::Assert(condition) | Self::Wait(condition, _) => templates.extend(&condition.expected),
            _ => {}
        }
        if let Some(Probe::Text(text)) = self.probe() {
            templates.push(text);
        }
        templates
    }
}
