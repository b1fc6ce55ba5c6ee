//! What an expression stands for.

use crate::script::{Condition, Constraint, Locator, Pattern, Probe, Stage, Template};

#[derive(Clone, Debug)]
pub enum Value {
    Nothing,
    Text(Template),
    Number(u32),
    Bool(bool),
    /// A `Regex`.
    Pattern(Pattern),
    Constraint(Constraint),
    Place(Place),
    /// Something in the browser that has not been read yet.
    Reading(Probe),
    /// A question to the browser, and how many commands had been given when it was asked.
    Truth(Condition, usize),
    /// What `Assert.That` compares with, and whether it must not match.
    Expectation(Pattern, bool),
    /// A class or a namespace, such as `Assert` or `Is.Not`.
    Name(String),
}

/// The browser, a frame, or an element.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub frames: Vec<Locator>,
    /// Empty for the browser and for a frame.
    pub path: Vec<Stage>,
    /// WatiN's class of the element.
    pub class: String,
}

impl Place {
    pub fn locator(&self) -> Locator {
        Locator::along(self.path.clone())
    }
}

impl Value {
    /// The text of a value that does not depend on the browser's present state.
    pub fn template(&self) -> Option<Template> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(Template::text(&number.to_string())),
            Self::Bool(truth) => Some(Template::text(&truth.to_string())),
            _ => None,
        }
    }

    pub fn literal(&self) -> Option<&str> {
        if let Self::Text(text) = self { text.as_literal() } else { None }
    }
}
