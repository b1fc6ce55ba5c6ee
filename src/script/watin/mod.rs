//! Reads WatiN tests in C#, by running their statements on values that only describe the browser.

mod assertions;
mod browser;
mod expressions;
mod statements;
mod value;

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use self::value::Value;
use super::{Command, Dialogs, Locator, Project, Test};
use crate::{Error, Result};

const ADVICE: &str =
    "only straight-line tests are read; to record any other, run it: loadsmith convert --out DIR -- COMMAND";

/// Of expressions, blocks and calls together.
const DEEPEST: usize = 100;
/// How many statements one test may run, which bounds methods that call one another many times.
const MOST_STATEMENTS: usize = 100_000;

const TESTS: [&str; 2] = ["Test", "TestMethod"];
const SET_UPS: [&str; 5] = ["TestFixtureSetUp", "OneTimeSetUp", "ClassInitialize", "SetUp", "TestInitialize"];
const TEAR_DOWNS: [&str; 5] = ["TearDown", "TestCleanup", "TestFixtureTearDown", "OneTimeTearDown", "ClassCleanup"];

/// A class, or the statements that stand outside any.
#[derive(Default)]
struct Class<'a> {
    fields: Vec<Node<'a>>,
    /// Each with the names of its attributes.
    methods: Vec<(Node<'a>, Vec<&'a str>)>,
    statements: Vec<Node<'a>>,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    file: &'a str,
    text: &'a str,
}

/// Runs one test, and collects the commands that it gives the browser.
struct Machine<'a> {
    source: Source<'a>,
    class: &'a Class<'a>,
    fields: HashMap<&'a str, Value>,
    locals: HashMap<&'a str, Value>,
    commands: Vec<Command>,
    /// The frames that the browser is in, from the top.
    frames: Vec<Locator>,
    has_browser: bool,
    /// The outermost method that the test has called.
    module: Option<String>,
    depth: usize,
    statements_run: usize,
}

pub fn read(file: &str, text: &str) -> Result<Project> {
    let source = Source { file, text };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c_sharp::LANGUAGE.into()).expect("the grammar fits the library");
    let tree = parser.parse(text, None).expect("a parser with a language and no time limit");
    if tree.root_node().has_error() {
        let place = std::iter::successors(Some(tree.root_node()), |node| {
            node.children(&mut node.walk()).find(Node::has_error).filter(|_| !node.is_error())
        });
        return Err(source.error(place.last().unwrap_or(tree.root_node()), "this is not valid C#"));
    }
    let name = std::path::Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let classes = source.classes(tree.root_node());
    let mut tests = Vec::new();
    for class in &classes {
        let marked = |names: &'static [&str]| {
            names.iter().flat_map(|name| class.methods.iter().filter(move |(_, marks)| marks.contains(name)))
        };
        let mut add = |name: &str, body: &[Node]| {
            let around = |names| marked(names).map(|(method, _)| *method);
            let nodes: Vec<_> = around(&SET_UPS).chain(body.iter().copied()).chain(around(&TEAR_DOWNS)).collect();
            tests.push((name.to_owned(), Machine::new(source, class).test(name, &nodes)));
        };
        for (method, marks) in class.methods.iter().filter(|(_, marks)| !marks.contains(&"Ignore")) {
            let own_name = source.field(*method, "name");
            if marks.iter().any(|mark| TESTS.contains(mark) || *mark == "TestCase") {
                add(own_name, &[*method]);
            } else if own_name == "Main" && marked(&TESTS).next().is_none() {
                add(&name, &[*method]);
            }
        }
        if !class.statements.is_empty() {
            add(&name, &class.statements);
        }
    }
    if tests.is_empty() {
        return Err(Error::input(format!("{file} has no [Test], [TestMethod] or Main")).help(ADVICE));
    }
    Ok(Project { file: file.to_owned(), name, base_url: String::new(), tests, suites: Vec::new() })
}

/// Without comments and `#region` lines.
fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

impl<'a> Source<'a> {
    fn of(self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn field(self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.of(child))
    }

    /// The line is not quoted, as it may hold a password.
    fn error(self, node: Node, problem: &str) -> Error {
        Error::input(format!("{}, line {}: {problem}", self.file, node.start_position().row + 1))
    }

    fn classes(self, root: Node<'a>) -> Vec<Class<'a>> {
        let mut classes = vec![Class::default()];
        let mut waiting = vec![(root, 0)];
        while let Some((node, mut class)) = waiting.pop() {
            match node.kind() {
                "field_declaration" => classes[class].fields.extend(children(node).pop()),
                "method_declaration" => classes[class].methods.push((node, self.attributes(node))),
                "global_statement" => classes[class].statements.extend(children(node)),
                kind @ ("compilation_unit" | "namespace_declaration" | "declaration_list" | "class_declaration") => {
                    if kind == "class_declaration" {
                        class = classes.len();
                        classes.push(Class::default());
                    }
                    waiting.extend(children(node).into_iter().rev().map(|child| (child, class)));
                }
                _ => {}
            }
        }
        classes
    }

    fn attributes(self, method: Node<'a>) -> Vec<&'a str> {
        let lists = children(method).into_iter().filter(|child| child.kind() == "attribute_list");
        let names = lists.flat_map(children).map(|attribute| last_name(self.field(attribute, "name")));
        names.map(|name| name.strip_suffix("Attribute").unwrap_or(name)).collect()
    }
}

/// `WatiN.Core.IE` gives `IE`.
fn last_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name).trim()
}

impl<'a> Machine<'a> {
    fn new(source: Source<'a>, class: &'a Class<'a>) -> Self {
        Self {
            source,
            class,
            fields: HashMap::new(),
            locals: HashMap::new(),
            commands: Vec::new(),
            frames: Vec::new(),
            has_browser: false,
            module: None,
            depth: 0,
            statements_run: 0,
        }
    }

    fn test(mut self, name: &str, parts: &[Node<'a>]) -> Result<Test> {
        self.class.fields.iter().try_for_each(|field| self.declare(*field))?;
        self.fields = std::mem::take(&mut self.locals);
        for &part in parts {
            match part.kind() {
                "method_declaration" if self.source.attributes(part).contains(&"TestCase") => {
                    return Err(self.refuse(part, "a test with parameters"));
                }
                "method_declaration" => self.enter(part, Vec::new()).map(drop)?,
                _ => self.statement(part).map(drop)?,
            }
        }
        // WatiN's watcher closes each dialog that no handler expects.
        Test::new(name, self.commands, Dialogs::Dismiss).map_err(|(_, problem)| Error::input(problem))
    }

    fn refuse(&self, node: Node, what: &str) -> Error {
        self.source.error(node, &format!("{what} cannot be replayed")).help(ADVICE)
    }

    /// Runs `work` one level deeper.
    fn nested<T>(&mut self, node: Node, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.statements_run += usize::from(node.kind().ends_with("statement"));
        if self.depth >= DEEPEST || self.statements_run > MOST_STATEMENTS {
            return Err(
                self.refuse(node, &format!("code over {DEEPEST} levels deep or {MOST_STATEMENTS} statements long"))
            );
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }
}

#[cfg(test)]
mod tests;
