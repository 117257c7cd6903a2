//! Parses the heading of a subroutine: `NAME DUMMY... : CALL : H5Xxx_async`.

use super::types::Type;
use crate::prototype::{is_async, is_name, split_call};

#[derive(Clone, Debug)]
pub struct Heading {
    /// The generic procedures that this is a specific one of.
    pub generics: Vec<String>,
    /// The subroutine is defined under each of these names. The generics list the first.
    pub names: Vec<String>,
    pub dummies: Vec<Dummy>,
    pub call: Option<Call>,
    /// The C function of a second subroutine with the same dummies.
    async_function: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    In,
    Out,
    InOut,
    /// An output string that may also be a constant, when it is given no room.
    Unstated,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DummyType {
    Notation(Type),
    /// A type in Fortran's own words, such as `real(8)`.
    Fortran(String),
}

/// A dummy argument, which is what Fortran calls a parameter.
#[derive(Clone, Debug)]
pub struct Dummy {
    pub name: String,
    pub intent: Intent,
    pub is_optional: bool,
    /// This is `None` until the C call gives a type to a dummy that the heading left without one.
    pub data_type: Option<DummyType>,
    /// The bounds of an array, without parentheses.
    pub shape: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The dummy that receives what the function returns.
    pub result: Option<String>,
    pub function: String,
    /// This is `None` when the arguments are the dummies in their order.
    pub arguments: Option<Vec<String>>,
}

impl Heading {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.split(" : ");
        let mut words = parts.next().unwrap_or_default().split_whitespace();
        let title = words.next().ok_or("the heading has no name")?;
        let (generics, names) = match title.split_once('/') {
            Some((generics, names)) => (parse_names(generics)?, parse_names(names)?),
            None => (Vec::new(), parse_names(title)?),
        };
        let dummies: Vec<_> = words.map(Dummy::parse).collect::<Result<_, _>>()?;
        let call = parts.next().map(Call::parse).transpose()?;
        let async_function = parts.next().map(|name| name.trim().to_string());
        if parts.next().is_some() || async_function.as_deref().is_some_and(|name| !is_async(name)) {
            return Err("only the name of one _async function may follow the call".into());
        }
        if dummies.is_empty() && generics.is_empty() {
            return Err(format!("{title} has no dummies, so it must be added to a generic, as in `generic/{title}`"));
        }
        Ok(Self { generics, names, dummies, call, async_function })
    }

    /// The heading of the second subroutine, if this one asks for it.
    pub fn async_twin(&self) -> Option<Self> {
        let function = self.async_function.clone()?;
        Some(Self {
            generics: Vec::new(),
            names: vec![format!("{}_f", function.to_lowercase())],
            dummies: self.dummies.clone(),
            call: Some(Call { function, ..self.call.clone()? }),
            async_function: None,
        })
    }
}

fn parse_names(text: &str) -> Result<Vec<String>, String> {
    text.split('|').map(parse_name).collect()
}

fn parse_name(text: &str) -> Result<String, String> {
    if is_name(text) { Ok(text.into()) } else { Err(format!("`{text}` is not a name")) }
}

impl Dummy {
    /// Parses a word such as `<>name?:type[shape]`, of which only the name is required.
    pub fn parse(word: &str) -> Result<Self, String> {
        let (intent, rest) = [("<>", Intent::InOut), (">", Intent::Out), ("=", Intent::Unstated)]
            .into_iter()
            .find_map(|(mark, intent)| Some((intent, word.strip_prefix(mark)?)))
            .unwrap_or((Intent::In, word));
        let (rest, shape) = match rest.split_once('[') {
            Some((rest, shape)) => (rest, shape.strip_suffix(']').ok_or(format!("the shape of `{word}` has no ]"))?),
            None => (rest, ""),
        };
        let (name, data_type) = match rest.split_once(':') {
            Some((name, data_type)) => (name, Some(DummyType::parse(data_type)?)),
            None => (rest, None),
        };
        let mut dummy = Self {
            name: parse_name(name.strip_suffix('?').unwrap_or(name))?,
            intent,
            is_optional: name.ends_with('?'),
            data_type,
            // Empty brackets give a scalar, so that a loop over ranks can start at 0.
            shape: (!shape.is_empty()).then(|| shape.into()),
        };
        if dummy.is_status() {
            dummy.intent = Intent::Out;
            dummy.data_type = Some(DummyType::Notation(Type::Int));
        }
        Ok(dummy)
    }

    /// Whether this is the dummy that tells the program of success or failure.
    pub fn is_status(&self) -> bool {
        matches!(self.name.as_str(), "hdferr" | "error" | "errcode")
    }

    pub fn has_type(&self, data_type: Type) -> bool {
        self.data_type == Some(DummyType::Notation(data_type))
    }

    /// Gives the dummy this type, unless it has one.
    pub fn infer_type(&mut self, data_type: Type) {
        self.data_type.get_or_insert(DummyType::Notation(data_type));
    }
}

impl DummyType {
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(data_type) = Type::named(text) {
            return Ok(Self::Notation(data_type));
        }
        match text.split(['(', ',']).next() {
            Some("integer" | "real" | "complex" | "logical" | "character" | "type" | "class") => {
                Ok(Self::Fortran(text.into()))
            }
            _ => Err(format!("`{text}` is a type neither of the notation nor of Fortran")),
        }
    }
}

impl Call {
    /// Parses `result = function(arguments)`, of which only the function is required.
    fn parse(text: &str) -> Result<Self, String> {
        let (head, arguments) = split_call(text)?;
        let (result, function) = match head.split_once(" = ") {
            Some((result, function)) => (Some(parse_name(result)?), function),
            None => (None, head),
        };
        let arguments = arguments.map(|list| list.into_iter().map(String::from).collect());
        Ok(Self { result, function: parse_name(function)?, arguments })
    }
}
