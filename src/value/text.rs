//! Text with values in it: a URL, a header, a field or a body.

use serde::{Deserialize, Serialize};

use super::Transform;

/// Gives a source's value, or `None` where it is absent.
pub type Lookup<'a> = &'a dyn Fn(&Source) -> Option<String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Text(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    Literal(String),
    Value(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value {
    #[serde(flatten)]
    pub source: Source,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transforms: Vec<Transform>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Column(String),
    Origin(String),
    /// Extracted from an earlier response, or generated.
    Variable(String),
    /// Text that is transformed as a whole.
    Text(Text),
    /// It differed between the replays and nothing explains it. Holds its place.
    Unexplained(String),
}

impl Source {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Column(name) | Self::Origin(name) | Self::Variable(name) => Some(name),
            Self::Text(_) | Self::Unexplained(_) => None,
        }
    }
}

impl Text {
    pub fn literal(text: &str) -> Self {
        Self::from_iter([Part::Literal(text.to_owned())])
    }

    pub fn value(source: Source, transforms: Vec<Transform>) -> Self {
        Self(vec![Part::Value(Value { source, transforms })])
    }

    /// With more transforms after any that it has.
    pub fn transformed(mut self, more: impl IntoIterator<Item = Transform>) -> Self {
        if let [Part::Value(value)] = self.0.as_mut_slice() {
            value.transforms.extend(more);
            return self;
        }
        Self::value(Source::Text(self), more.into_iter().collect())
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn push(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (_, Part::Literal(text)) if text.is_empty() => {}
            (Some(Part::Literal(last)), Part::Literal(text)) => last.push_str(&text),
            // Most texts have one part, and a session has very many texts.
            (None, part) => self.0 = vec![part],
            (_, part) => self.0.push(part),
        }
    }

    pub fn push_str(&mut self, text: &str) {
        self.push(Part::Literal(text.to_owned()));
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|part| self.push(part));
    }

    pub fn as_literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The name of the origin that a URL starts with.
    pub fn origin(&self) -> Option<&str> {
        match self.0.first()? {
            Part::Value(Value { source: Source::Origin(name), .. }) => Some(name),
            _ => None,
        }
    }

    /// Every source, those of nested text included.
    pub fn sources(&self) -> Vec<&Source> {
        let of_part = |part| match part {
            &Part::Literal(_) => Vec::new(),
            Part::Value(Value { source: Source::Text(text), .. }) => text.sources(),
            Part::Value(value) => vec![&value.source],
        };
        self.0.iter().flat_map(of_part).collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.sources().into_iter().filter(|source| matches!(source, Source::Variable(_))).filter_map(Source::name)
    }

    pub fn unexplained(&self) -> impl Iterator<Item = &str> {
        self.sources().into_iter().filter_map(|source| match source {
            Source::Unexplained(place) => Some(place.as_str()),
            _ => None,
        })
    }

    pub fn rename_variables(&mut self, rename: &impl Fn(&str) -> String) {
        for part in &mut self.0 {
            match part {
                Part::Value(Value { source: Source::Variable(name), .. }) => *name = rename(name),
                Part::Value(Value { source: Source::Text(text), .. }) => text.rename_variables(rename),
                _ => {}
            }
        }
    }

    /// `None` if any value is absent.
    pub fn evaluate(&self, lookup: Lookup) -> Option<String> {
        let evaluate = |part: &Part| match part {
            Part::Literal(text) => Some(text.clone()),
            Part::Value(Value { source, transforms }) => {
                let value = match source {
                    Source::Text(text) => text.evaluate(lookup),
                    _ => lookup(source),
                };
                Transform::apply_all(transforms, &value?, None)
            }
        };
        self.0.iter().map(evaluate).collect()
    }

    /// For messages: the literals, with the name of each value in angle brackets.
    pub fn described(&self) -> String {
        let describe = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Value(Value { source: Source::Text(text), .. }) => text.described(),
            Part::Value(value) => format!("<{}>", value.source.name().unwrap_or("value")),
        };
        self.0.iter().map(describe).collect()
    }

    /// The literals, with `*` for each value but an origin.
    pub fn outline(&self) -> String {
        let outline = |part| match part {
            Part::Literal(text) => text,
            Part::Value(Value { source: Source::Origin(_), .. }) => String::new(),
            Part::Value(_) => "*".to_owned(),
        };
        self.0.iter().cloned().map(outline).collect()
    }
}

impl From<Source> for Text {
    fn from(source: Source) -> Self {
        Self::value(source, Vec::new())
    }
}

impl FromIterator<Part> for Text {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut text = Self::default();
        parts.into_iter().for_each(|part| text.push(part));
        text
    }
}

impl FromIterator<Text> for Text {
    fn from_iter<I: IntoIterator<Item = Text>>(texts: I) -> Self {
        texts.into_iter().flat_map(|text| text.0).collect()
    }
}
