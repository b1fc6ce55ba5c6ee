//! The families `store…`, `assert…`, `verify…` and `waitFor…`, which read the same things.

use super::{Reading, Row, milliseconds, variable};
use crate::script::{Code, Condition, Operation, Pattern, Probe, Property, Style, Syntax, Template};

const TABLE_CELL: &str =
    "const [row, column] = argument.split('.'); return element.rows[row].cells[column].innerText.trim()";
const OF_SELECTED: &str = "return [...element.selectedOptions].map(option => option[argument]).join()";
const OPTIONS: &str = "return [...element.options].map(option => option.text).join()";
const SOMETHING_SELECTED: &str = "return element.selectedIndex >= 0";

enum Subject<'a> {
    /// Something with a text, and the argument that is left for the expected text or the variable.
    Text(Probe, &'a str),
    /// Something that is true or false.
    State(Condition),
}

impl<'a> Row<'a> {
    pub(super) fn of_accessor(self) -> Reading<Operation> {
        let split = |family| Some((family, self.name.strip_prefix(family)?));
        let Some((family, name)) = ["store", "assert", "verify", "waitFor"].into_iter().find_map(split) else {
            return Ok(None);
        };
        let Some(subject) = self.subject(&name.replacen("Not", "", 1))? else { return Ok(None) };
        // Version 3 has the variable of `storeTitle` as its value, and version 4 as its target.
        let stored = || variable(self.value).or_else(|_| variable(self.target));
        let (condition, limit) = match (subject, family) {
            (Subject::Text(probe, _), "store") => return Ok(Some(Operation::Store(probe, stored()?))),
            (Subject::State(condition), "store") => {
                let condition = condition.negated_if(name.contains("Not"));
                return Ok(Some(Operation::Store(Probe::Holds(Box::new(condition)), stored()?)));
            }
            (Subject::Text(probe, expected), _) => (Condition::new(probe, self.expected(expected)), ""),
            (Subject::State(condition), _) => (condition, self.value),
        };
        let condition = condition.negated_if(name.contains("Not"));
        Ok(Some(match family {
            "waitFor" if self.is_selenese() => Operation::Wait(condition, milliseconds(limit).unwrap_or_default()),
            "waitFor" => Operation::Wait(condition, milliseconds(limit)?),
            _ => Operation::Assert(condition),
        }))
    }

    fn expected(self, text: &str) -> Pattern {
        if self.is_selenese() {
            Pattern::with_prefix(text, Syntax::Glob)
        } else {
            Pattern::exact(Template::parse(text))
        }
    }

    fn subject(self, name: &str) -> Reading<Subject<'a>> {
        let Self { target, value, .. } = self;
        let of_page = |probe| Subject::Text(probe, target);
        let script = |source: &str| Probe::Script(Code { source: Template::text(source), style: Style::Expression });
        let element = |target, property| Ok::<_, String>(Probe::Element(self.locator(target)?, property));
        let of_element = |property| element(target, property).map(|probe| Subject::Text(probe, value));
        let of_selected = |property: &str| of_element(Property::Computed(OF_SELECTED, property.to_owned()));
        let state = |property| element(target, property).map(|probe| Subject::State(Condition::is_true(probe)));
        Ok(Some(match name {
            "" => Subject::Text(Probe::Text(Template::variable(&variable(target)?)), value),
            "Expression" => Subject::Text(Probe::Text(Template::parse(target)), value),
            "Eval" => Subject::Text(Probe::Script(self.code(target, Style::Expression)), value),
            "Condition" => Subject::State(Condition::is_true(Probe::Script(self.code(target, Style::Expression)))),
            "Title" => of_page(Probe::Title),
            "Location" => of_page(Probe::Url),
            "BodyText" => of_page(Probe::PageText),
            "HtmlSource" => of_page(script("document.documentElement.innerHTML")),
            "Cookie" => of_page(script("document.cookie")),
            "WindowHandle" => of_page(Probe::WindowHandle),
            "Alert" | "Confirmation" | "Prompt" => of_page(Probe::Dialog),
            "AlertPresent" | "ConfirmationPresent" | "PromptPresent" => {
                Subject::State(Condition::is_true(Probe::DialogPresent))
            }
            "CookieByName" => Subject::Text(Probe::Cookie(Template::parse(target)), value),
            "CookiePresent" => {
                let is_empty = Condition::new(Probe::Cookie(Template::parse(target)), self.expected(""));
                Subject::State(is_empty.negated_if(true))
            }
            "TextPresent" => Subject::State(Condition::new(Probe::PageText, self.expected(target).anywhere())),
            "Text" => of_element(Property::Text)?,
            // Selenese gives a box's state as its value.
            "Value" if self.is_selenese() && matches!(value, "on" | "off") && !self.name.starts_with("store") => {
                Subject::State(Condition::is_true(element(target, Property::Checked)?).negated_if(value == "off"))
            }
            "Value" | "SelectedValue" => of_element(Property::Value)?,
            "SelectedLabel" => of_element(Property::SelectedLabel)?,
            "SelectedLabels" => of_selected("text")?,
            "SelectedValues" => of_selected("value")?,
            "SelectedId" | "SelectedIds" => of_selected("id")?,
            "SelectedIndex" | "SelectedIndexes" => of_selected("index")?,
            "SelectOptions" => of_element(Property::Computed(OPTIONS, String::new()))?,
            "XpathCount" | "CssCount" | "ElementCount" => {
                let implied =
                    [("XpathCount", "xpath="), ("CssCount", "css=")].into_iter().find(|(known, _)| *known == name);
                let prefix = implied
                    .map(|(_, prefix)| prefix)
                    .filter(|prefix| self.is_selenese() && !target.starts_with(prefix));
                let locator = self.locator(&format!("{}{target}", prefix.unwrap_or_default()))?;
                Subject::Text(Probe::Element(locator, Property::Count), value)
            }
            "Attribute" => {
                let (target, attribute) = target.rsplit_once('@').ok_or("the target must end in @attribute")?;
                Subject::Text(element(target.trim_end_matches('/'), Property::Attribute(attribute.to_owned()))?, value)
            }
            "Table" => {
                let (dot, _) = target.rmatch_indices('.').nth(1).ok_or("the target must end in .row.column")?;
                Subject::Text(
                    element(&target[..dot], Property::Computed(TABLE_CELL, target[dot + 1..].to_owned()))?,
                    value,
                )
            }
            "SomethingSelected" => state(Property::Computed(SOMETHING_SELECTED, String::new()))?,
            "Checked" => state(Property::Checked)?,
            "Editable" | "ElementEditable" => state(Property::Editable)?,
            "ElementPresent" => state(Property::Present)?,
            "Visible" | "ElementVisible" => state(Property::Visible)?,
            _ => return Ok(None),
        }))
    }
}
