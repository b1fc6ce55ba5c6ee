//! A compiled script: type-checked, with every name resolved to an index.

use std::sync::Arc;
use std::time::Duration;

use crate::error::Location;

/// The most that a variable or a literal holds.
pub const MAX_TEXT_BYTES: usize = 65535;

/// Shared, so that reading a variable copies nothing.
pub type Text = Arc<Vec<u8>>;
/// An index into [`Program::variables`].
pub type VariableId = usize;
/// An index into [`Program::timers`].
pub type TimerId = usize;
/// An index into [`Program::labels`].
pub type LabelId = usize;

#[derive(Debug)]
pub struct Program {
    pub origin: Location,
    pub wait_unit: Duration,
    pub variables: Vec<Variable>,
    pub timers: Vec<String>,
    pub subroutines: Vec<Subroutine>,
    /// The main code comes first, and every routine ends in an EXIT or a RETURN.
    pub code: Vec<Instruction>,
    /// Positions in `code`.
    pub labels: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    Character,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Integer(i32),
    Text(Text),
}

impl Value {
    pub fn text(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Text(Arc::new(bytes.into()))
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Integer(_) => Type::Integer,
            Self::Text(_) => Type::Character,
        }
    }
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub kind: Type,
    /// In bytes; unused for integers.
    pub size: usize,
    pub scope: Scope,
    /// An array's first and last index.
    pub bounds: Option<(i32, i32)>,
    pub values: Option<Values>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Local,
    Thread,
    Script,
    Global,
}

/// What NEXT and GENERATE draw from. Never empty.
#[derive(Debug)]
pub enum Values {
    List(Vec<Value>),
    Range(i32, i32),
    File(Vec<Value>),
}

#[derive(Debug)]
pub struct Subroutine {
    pub start: LabelId,
    pub parameters: Vec<VariableId>,
}

/// A variable or an array element.
#[derive(Clone, Debug)]
pub struct Place {
    pub variable: VariableId,
    pub index: Option<Box<Operand>>,
}

impl Place {
    pub fn scalar(variable: VariableId) -> Self {
        Self { variable, index: None }
    }
}

#[derive(Clone, Debug)]
pub enum Operand {
    Literal(Value),
    Variable(Place),
}

#[derive(Debug)]
pub enum IntegerExpression {
    Operand(Operand),
    Length(Operand),
    Locate {
        needle: Operand,
        text: Operand,
        case_blind: bool,
    },
    /// Applied from left to right.
    Chain(Box<IntegerExpression>, Vec<(Operator, IntegerExpression)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
}

/// One of the parts that `+` joins.
#[derive(Debug)]
pub enum TextTerm {
    Operand(Operand),
    Extract { offset: Operand, length: Operand, text: Operand },
    TrimLeft(Operand),
    Left { count: Operand, text: Operand },
    Right { count: Operand, text: Operand },
}

#[derive(Debug)]
pub enum Condition {
    Compare {
        left: Operand,
        comparison: Comparison,
        right: Operand,
        case_blind: bool,
    },
    Not(Box<Condition>),
    /// Applied from left to right.
    Chain(Box<Condition>, Vec<(Connective, Condition)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
    NotContains,
}

#[derive(Clone, Copy, Debug)]
pub enum Connective {
    And,
    Or,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: Place,
    pub first: Operand,
    pub last: Operand,
    pub step: Operand,
    pub body: LabelId,
    pub end: LabelId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MutexName {
    pub name: String,
    pub test_wide: bool,
}

#[derive(Debug)]
pub struct RequestCommand {
    pub primary: bool,
    pub method: &'static str,
    pub uri: Vec<TextTerm>,
    pub connection: IntegerExpression,
    pub header: Operand,
    pub with: Vec<Vec<TextTerm>>,
    pub without: Option<Text>,
    pub body: Vec<TextTerm>,
    pub timer: Option<TimerId>,
    pub status: Option<Place>,
    pub code: Option<Place>,
}

#[derive(Debug)]
pub struct LoadCommand {
    pub part: ResponsePart,
    pub connection: IntegerExpression,
    pub into: Place,
    pub with: Option<Operand>,
    pub status: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResponsePart {
    Header,
    Body,
}

#[derive(Debug)]
pub struct Instruction {
    pub command: Command,
    pub at: Location,
}

#[derive(Debug)]
pub enum Command {
    SetInteger(Place, IntegerExpression),
    SetText(Place, Vec<TextTerm>),
    /// `SET v = v + ...`, which needs no copy of `v`.
    Append(VariableId, Vec<TextTerm>),
    Convert {
        from: Place,
        to: Place,
        radix: u32,
        on_error: Option<LabelId>,
    },
    Next(VariableId),
    Reset(VariableId),
    Generate(VariableId),
    LoadDate(Place),
    LoadTime(Place),
    BasicAuthentication {
        user: Operand,
        password: Operand,
        into: Place,
    },

    Goto(LabelId),
    GotoIf(Condition, LabelId),
    Do(Box<Loop>),
    EndDo(Box<Loop>),
    Call(usize, Vec<Operand>),
    Return,
    OnError(LabelId),
    Exit {
        keep_alive: bool,
    },

    Acquire(MutexName),
    Release(MutexName),
    Wait(Operand),
    StartTimer(TimerId),
    EndTimer(TimerId),
    StartTestCase(String),
    EndTestCase {
        passed: bool,
        then: LabelId,
    },
    Report(Vec<Operand>),
    Log(Vec<Operand>),

    Request(Box<RequestCommand>),
    LoadResponse(Box<LoadCommand>),
    Connect {
        address: Operand,
        connection: IntegerExpression,
    },
    Disconnect(IntegerExpression),
    DisconnectAll,
    Synchronize {
        timeout: Option<Operand>,
        on_timeout: Option<LabelId>,
    },
}
