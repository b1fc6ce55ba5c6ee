//! Branches, loops and jumps.

use std::{collections::HashMap, ops::RangeInclusive};

use super::{Code, Command, Operation, Template};

#[derive(Clone, Debug, PartialEq)]
pub enum Flow {
    If(Code),
    ElseIf(Code),
    Else,
    End,
    /// The loops carry the most rounds that they may take.
    While(Code, usize),
    Do,
    RepeatIf(Code, usize),
    Times(Template, usize),
    ForEach {
        array: String,
        item: String,
    },
    /// Plays the test of this name, with the same browser and variables.
    Run(Template),
    Label(String),
    Goto {
        label: String,
        when: Option<Code>,
    },
}

/// Where a test's flow commands lead, by their positions.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// From a branch to the next one or the end, from the start of a loop to its end, from the end of a block to its
    /// start, and from a jump to its label.
    partners: HashMap<usize, usize>,
    /// The loops that are inside no other, in order.
    outer_loops: Vec<RangeInclusive<usize>>,
}

impl Flow {
    pub const MOST_ROUNDS: usize = 1000;

    pub fn condition(&self) -> Option<&Code> {
        match self {
            Self::If(code) | Self::ElseIf(code) | Self::While(code, _) | Self::RepeatIf(code, _) => Some(code),
            Self::Goto { when, .. } => when.as_ref(),
            _ => None,
        }
    }

    pub fn starts_loop(&self) -> bool {
        matches!(self, Self::While(..) | Self::Times(..) | Self::ForEach { .. })
    }
}

impl Links {
    /// Fails with a command's number, and what is wrong with it.
    pub(super) fn of(commands: &[Command]) -> Result<Self, (usize, String)> {
        let flows = commands.iter().enumerate().filter_map(|(at, command)| match &command.operation {
            Operation::Flow(flow) => Some((at, flow)),
            _ => None,
        });
        let label =
            |(at, flow): (usize, &'_ Flow)| if let Flow::Label(name) = flow { Some((name.clone(), at)) } else { None };
        let labels: HashMap<_, _> = flows.clone().filter_map(label).collect();
        let broken = |at: usize, problem: &str| (commands[at].number, format!("`{}` {problem}", commands[at].name));
        let (mut partners, mut loops) = (HashMap::new(), Vec::new());
        let mut open: Vec<(usize, &Flow)> = Vec::new();
        for (at, flow) in flows {
            match (flow, open.last().copied()) {
                (Flow::Run(_) | Flow::Label(_), _) => {}
                (Flow::Goto { label, .. }, _) => {
                    let to = *labels.get(label).ok_or_else(|| broken(at, &format!("names no label: `{label}`")))?;
                    partners.insert(at, to);
                    loops.extend((to < at).then_some(to..=at));
                }
                (Flow::ElseIf(_) | Flow::Else, Some((before, Flow::If(_) | Flow::ElseIf(_)))) => {
                    partners.insert(before, at);
                    open.pop();
                    open.push((at, flow));
                }
                (Flow::ElseIf(_) | Flow::Else, _) => return Err(broken(at, "follows no `if`")),
                (Flow::End | Flow::RepeatIf(..), Some((start, opener)))
                    if (*opener == Flow::Do) != (*flow == Flow::End) =>
                {
                    partners.extend([(start, at), (at, start)]);
                    loops.extend((opener.starts_loop() || *opener == Flow::Do).then_some(start..=at));
                    open.pop();
                }
                (Flow::End | Flow::RepeatIf(..), _) => return Err(broken(at, "closes no block of its kind")),
                _ => open.push((at, flow)),
            }
        }
        if let Some((at, _)) = open.pop() {
            return Err(broken(at, "is never closed"));
        }
        Ok(Self { partners, outer_loops: merged(loops) })
    }

    pub fn partner(&self, at: usize) -> usize {
        self.partners.get(&at).copied().unwrap_or(at)
    }

    /// The start of the outermost loop around a command.
    pub fn outer_loop(&self, at: usize) -> Option<usize> {
        let next = self.outer_loops.get(self.outer_loops.partition_point(|span| *span.end() < at))?;
        next.contains(&at).then_some(*next.start())
    }
}

fn merged(mut loops: Vec<RangeInclusive<usize>>) -> Vec<RangeInclusive<usize>> {
    loops.sort_by_key(|span| *span.start());
    let mut outer: Vec<RangeInclusive<usize>> = Vec::new();
    for span in loops {
        match outer.last_mut().filter(|last| span.start() <= last.end()) {
            Some(last) => *last = *last.start()..=*last.end().max(span.end()),
            None => outer.push(span),
        }
    }
    outer
}
