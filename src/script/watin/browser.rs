//! WatiN's own classes: the browser, its elements, and `Find`.

use std::time::Duration;

use tree_sitter::Node;

use super::{Machine, Value, value::Place};
use crate::script::{
    Command, Condition, Constraint, Frame, Gesture, Matching, Mouse, Operation, Pattern, Probe, Property, Stage,
    Template,
};

/// How long WatiN waits, in seconds.
const PATIENCE: u32 = 30;
/// Of elements inside one another, and of frames.
const LONGEST_PATH: usize = 32;

/// Each class of element, and the markup that it stands for.
const CLASSES: &[(&str, &str)] = &[
    (
        "TextField",
        "textarea, input:not([type=submit i], [type=button i], [type=reset i], [type=image i], [type=checkbox i], [type=radio i], [type=file i])",
    ),
    ("Button", "button, input[type=submit i], input[type=button i], input[type=reset i]"),
    ("Image", "img, input[type=image i]"),
    ("Link", "a"),
    ("SelectList", "select"),
    ("Option", "option"),
    ("CheckBox", "input[type=checkbox i]"),
    ("RadioButton", "input[type=radio i]"),
    ("FileUpload", "input[type=file i]"),
    ("Div", "div"),
    ("Span", "span"),
    ("Para", "p"),
    ("Label", "label"),
    ("Form", "form"),
    ("Area", "area"),
    ("Table", "table"),
    ("TableBody", "tbody"),
    ("TableRow", "tr"),
    ("TableCell", "td"),
    ("List", "ul, ol"),
    ("ListItem", "li"),
    ("Element", "*"),
    ("Frame", "frame, iframe"),
];

/// A method of `Find`.
pub fn constraint(name: &str, arguments: &[Value]) -> Option<Constraint> {
    let is = |attribute: &str, value: &Value, matching| {
        Some(Constraint::Is(attribute.to_owned(), pattern(value, matching)?))
    };
    match (name.strip_prefix("By").unwrap_or(name), arguments) {
        ("First", []) => Some(Constraint::Index(0)),
        ("Index", [Value::Number(index)]) => Some(Constraint::Index(*index as usize)),
        ("Selector", [Value::Text(selector)]) => Some(Constraint::Selector(selector.clone())),
        ("Title", [title]) => is("title", title, Matching { any_case: true, ..Matching::PART }),
        ("LabelText", [text]) => is("label", text, Matching::EXACT),
        (by @ ("Id" | "Name" | "Value" | "Alt" | "Src" | "For" | "Class" | "Text" | "Url"), [value]) => {
            is(&by.to_lowercase(), value, Matching::EXACT)
        }
        ("", [attribute, value]) => is(&attribute_name(attribute)?, value, Matching::EXACT),
        _ => None,
    }
}

/// WatiN names attributes as Internet Explorer's properties.
fn attribute_name(name: &Value) -> Option<String> {
    let name = name.literal()?.to_lowercase();
    let known = [("classname", "class"), ("htmlfor", "for"), ("innertext", "text"), ("href", "url")];
    Some(known.into_iter().find(|(property, _)| *property == name).map_or(name, |(_, attribute)| attribute.to_owned()))
}

fn pattern(value: &Value, matching: Matching) -> Option<Pattern> {
    match value {
        Value::Pattern(regex) => Some(regex.clone()),
        other => Some(Pattern { text: other.template()?, matching }),
    }
}

impl Machine<'_> {
    /// Adds a command.
    pub(super) fn give(&mut self, node: Node, name: &str, operation: Operation) -> Value {
        let target = match &operation {
            Operation::Open(address) => address.as_literal(),
            other => other.locator().and_then(|locator| locator.query.as_literal()),
        };
        let target =
            target.map(|text| if operation.locator().is_some() { format!("element={text}") } else { text.to_owned() });
        let command = Command::new(node.start_position().row + 1, name, &target.unwrap_or_default(), operation);
        self.commands.push(Command { module: self.module.clone(), ..command });
        Value::Nothing
    }

    /// Reads now what the browser would say, for a value that is kept.
    pub(super) fn settled(&mut self, value: Value, node: Node) -> Value {
        let Value::Reading(probe) = value else { return value };
        let variable = format!("value {}", self.commands.len());
        self.give(node, "read", Operation::Store(probe, variable.clone()));
        Value::Text(Template::variable(&variable))
    }

    pub(super) fn new_browser(&mut self, address: Option<&Value>, node: Node) -> Option<Value> {
        match address {
            Some(Value::Text(address)) => drop(self.give(node, "GoTo", Operation::Open(address.clone()))),
            None | Some(Value::Bool(_)) => {}
            Some(_) => return None,
        }
        (self.has_browser, self.frames) = (true, Vec::new());
        Some(Value::Place(Place::default()))
    }

    fn go_into(&mut self, place: &Place, node: Node) {
        if self.frames != place.frames {
            self.frames.clone_from(&place.frames);
            let frames = std::iter::once(Frame::Top).chain(place.frames.iter().cloned().map(Frame::Element));
            frames.for_each(|frame| drop(self.give(node, "Frame", Operation::SelectFrame(frame))));
        }
    }

    pub(super) fn call_on(&mut self, place: &Place, name: &str, arguments: &[Value], node: Node) -> Option<Value> {
        if let Some(inner) = inside(place, name, arguments) {
            return Some(Value::Place(inner));
        }
        if matches!(name, "WaitForComplete" | "ShowWindow" | "BringToFront" | "ClearCache" | "Flash" | "Highlight") {
            return Some(Value::Nothing);
        }
        if place.path.is_empty() && matches!(name, "Close" | "Dispose" | "ForceClose") {
            self.has_browser = false;
            return Some(Value::Nothing);
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| self.settled(argument.clone(), node)).collect();
        self.go_into(place, node);
        if place.path.is_empty() {
            self.on_page(name, &arguments, node)
        } else {
            self.on_element(place, name, &arguments, node)
        }
    }

    fn on_page(&mut self, name: &str, arguments: &[Value], node: Node) -> Option<Value> {
        let shows = |text| Some(Condition::new(Probe::PageText, pattern(text, Matching::PART)?));
        let operation = match (name, arguments) {
            ("GoTo" | "GoToNoWait", [Value::Text(address)]) => Operation::Open(address.clone()),
            ("Back", []) => Operation::Back,
            ("Forward", []) => Operation::Forward,
            ("Refresh", []) => Operation::Refresh,
            ("ClearCookies", _) => Operation::DeleteCookies(None),
            ("SizeWindow", &[Value::Number(width), Value::Number(height)]) => Operation::Resize { width, height },
            ("ContainsText", [text]) => return Some(Value::Truth(shows(text)?, self.commands.len())),
            ("WaitUntilContainsText", [text, limit @ ..]) => Operation::Wait(shows(text)?, seconds(limit)),
            _ => return None,
        };
        Some(self.give(node, name, operation))
    }

    fn on_element(&mut self, place: &Place, name: &str, arguments: &[Value], node: Node) -> Option<Value> {
        let select = |by, option| {
            let option = pattern(option, Matching { any_case: true, ..Matching::EXACT })?;
            Some(Gesture::Select { by, option, first_index: 0, selected: true })
        };
        let gesture = match (name, arguments) {
            ("WaitUntilExists" | "WaitUntilRemoved", limit) => {
                let exists = Condition::is_true(Probe::Element(place.locator(), Property::Present));
                return Some(self.give(
                    node,
                    name,
                    Operation::Wait(exists.negated_if(name == "WaitUntilRemoved"), seconds(limit)),
                ));
            }
            ("GetAttributeValue", [attribute]) => {
                let property = match attribute_name(attribute)?.as_str() {
                    "value" => Property::Value,
                    "text" => Property::Text,
                    "url" => Property::Computed("return element.href", String::new()),
                    other => Property::Attribute(other.to_owned()),
                };
                return Some(Value::Reading(Probe::Element(place.locator(), property)));
            }
            ("Click" | "ClickNoWait", []) => Gesture::Click,
            ("DoubleClick", []) => Gesture::Mouse(Mouse::DoubleClick, None),
            ("MouseEnter", []) => Gesture::Mouse(Mouse::Move, None),
            ("TypeText" | "Set", [text]) => Gesture::Type(text.template()?),
            ("Clear", []) => Gesture::Type(Template::default()),
            ("AppendText", [text]) => Gesture::SendKeys(text.template()?),
            ("Select" | "SelectNoWait", []) if place.class == "Option" => Gesture::SetChecked(true),
            ("Select", [label]) => select("label", label)?,
            ("SelectByValue", [value]) => select("value", value)?,
            ("Submit", []) => Gesture::Submit,
            ("FireEvent" | "FireEventNoWait", [event]) => Gesture::fire(event.template()?),
            ("Focus" | "Blur" | "Change", []) => Gesture::fire(Template::text(&name.to_lowercase())),
            _ => return None,
        };
        self.give(node, name, Operation::Act(place.locator(), gesture));
        if name == "TypeText" {
            // WatiN ends its typing with the events of leaving the field.
            self.give(node, name, Operation::Act(place.locator(), Gesture::fire(Template::text("blur"))));
        }
        Some(Value::Nothing)
    }

    pub(super) fn property(&mut self, place: &Place, name: &str, node: Node) -> Option<Value> {
        self.go_into(place, node);
        let of_element = |property| Probe::Element(place.locator(), property);
        let state = |property| Some(Value::Truth(Condition::is_true(of_element(property)), self.commands.len()));
        let computed = |code| of_element(Property::Computed(code, String::new()));
        Some(Value::Reading(match (place.class.as_str(), name) {
            ("", "Title") => Probe::Title,
            ("", "Url") => Probe::Url,
            ("", "Text") => Probe::PageText,
            ("", _) => return None,
            (_, "Exists") => return state(Property::Present),
            (_, "Checked") => return state(Property::Checked),
            (_, "Enabled") => return state(Property::Computed("return !element.disabled", String::new())),
            ("TextField", "Text") | (_, "Value") => of_element(Property::Value),
            ("Button", "Text") => computed("return element.value || element.innerText"),
            (_, "Text") => of_element(Property::Text),
            (_, "SelectedItem") => of_element(Property::SelectedLabel),
            (_, "Url") => computed("return element.href"),
            (_, "ClassName") => of_element(Property::Attribute("class".to_owned())),
            (_, "Id" | "Name" | "Title" | "Alt") => of_element(Property::Attribute(name.to_lowercase())),
            _ => return None,
        }))
    }

    pub(super) fn set(&mut self, place: &Place, name: &str, value: &Value, node: Node) -> Option<Value> {
        let gesture = match (name, value) {
            ("AutoClose" | "Visible", _) if place.path.is_empty() => return Some(Value::Nothing),
            _ if place.path.is_empty() => return None,
            ("Checked", Value::Bool(checked)) => Gesture::SetChecked(*checked),
            ("Value", text) => Gesture::SetValue(text.template()?),
            _ => return None,
        };
        self.go_into(place, node);
        Some(self.give(node, name, Operation::Act(place.locator(), gesture)))
    }
}

/// The element or the frame that a call such as `TextField("id")` finds.
fn inside(place: &Place, class: &str, arguments: &[Value]) -> Option<Place> {
    let (kind, wanted) = match arguments {
        [tag, wanted] if class == "ElementWithTag" => (tag.literal()?, wanted),
        [wanted] => (CLASSES.iter().find(|(known, _)| *known == class)?.1, wanted),
        _ => return None,
    };
    let constraint = match wanted {
        Value::Constraint(constraint) => constraint.clone(),
        id => Constraint::Is("id".to_owned(), pattern(id, Matching::EXACT)?),
    };
    let mut inner = Place { class: class.to_owned(), ..place.clone() };
    inner.path.push(Stage { kind: kind.to_owned(), constraint });
    if class == "Frame" {
        inner = Place { frames: [place.frames.clone(), vec![inner.locator()]].concat(), ..Place::default() };
    }
    (inner.frames.len() + inner.path.len() <= LONGEST_PATH).then_some(inner)
}

fn seconds(given: &[Value]) -> Option<Duration> {
    let seconds = if let [Value::Number(seconds)] = given { *seconds } else { PATIENCE };
    Some(Duration::from_secs(seconds.into()))
}
