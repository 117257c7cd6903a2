//! Writes a subroutine's call to C, with the conversions before and after it.
//!
//! The C prototype also completes the heading: it gives a type to each dummy that has none, and makes an output of
//! each that C writes to. The helpers that the conversions name are in `fortran/h5keel_arguments.f90.in`.

use super::bindings::Bindings;
use super::heading::{Call, Dummy, Intent};
use super::types::Type;
use crate::prototype::{CType, is_async};

/// The lines that a call adds to its subroutine.
#[derive(Default)]
pub struct Code {
    pub locals: String,
    before: String,
    call: String,
    after: String,
}

pub fn write(call: &Call, dummies: &mut Vec<Dummy>, bindings: &mut Bindings) -> Result<Code, String> {
    let name = &call.function;
    let (returns, parameters) = bindings.prototypes.get(name).ok_or(format!("no C function is named {name}"))?;
    let status_index = dummies.iter().position(Dummy::is_status).ok_or("a call needs hdferr, error or errcode")?;
    let status = dummies[status_index].name.clone();

    let mut arguments = call.arguments.clone().unwrap_or_else(|| implied_arguments(call, dummies));
    if is_async(name) {
        add_async_arguments(dummies, status_index, &mut arguments)?;
    }
    if arguments.len() != parameters.len() {
        return Err(format!("{name} takes {} arguments, not {}", parameters.len(), arguments.len()));
    }

    let mut code = Code::default();
    let mut passed = Vec::new();
    for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        passed.push(match dummies.iter_mut().find(|dummy| dummy.name == *argument) {
            Some(dummy) => {
                dummy.infer_type(Type::of(parameter));
                if dummy.has_type(Type::Pointer) {
                    bindings.pass_address(name, index);
                }
                code.pass(dummy, parameter)?
            }
            None if argument == "#" => output_string_size(&arguments, parameters)?,
            None => argument.clone(),
        });
    }

    code.invoke(&format!("{name}({})", passed.join(", ")), returns, &status);
    if let Some(result) = &call.result {
        let dummy = dummies.iter_mut().find(|dummy| dummy.name == *result);
        let dummy = dummy.ok_or(format!("the result {result} is not a dummy"))?;
        dummy.infer_type(if returns.base == "htri_t" { Type::Logical } else { Type::of(returns) });
        code.copy_back(dummy, "returned", Type::of(returns));
    }
    Ok(code)
}

/// A call with no list takes the dummies in their order, but for the status and the result.
fn implied_arguments(call: &Call, dummies: &[Dummy]) -> Vec<String> {
    let is_argument = |dummy: &&Dummy| !dummy.is_status() && call.result.as_ref() != Some(&dummy.name);
    dummies.iter().filter(is_argument).map(|dummy| dummy.name.clone()).collect()
}

/// Fortran takes the event set before the status, and the caller's place last. C takes them last and first.
fn add_async_arguments(
    dummies: &mut Vec<Dummy>,
    status_index: usize,
    arguments: &mut Vec<String>,
) -> Result<(), String> {
    dummies.insert(status_index, Dummy::parse("es_id")?);
    arguments.push("es_id".into());
    for (index, word) in ["file?:ptr", "func?:ptr", "line?:int"].into_iter().enumerate() {
        let dummy = Dummy::parse(word)?;
        arguments.insert(index, dummy.name.clone());
        dummies.push(dummy);
    }
    Ok(())
}

/// What `#` stands for, which is the size of the buffer that receives the call's output string.
fn output_string_size(arguments: &[String], parameters: &[CType]) -> Result<String, String> {
    let index = parameters.iter().rposition(CType::is_output_string).ok_or("# needs a call with an output string")?;
    Ok(format!("len({}_c, size_t)", arguments[index]))
}

impl Code {
    /// The statements, in the order in which they run.
    pub fn statements(&self) -> String {
        format!("{}{}{}", self.before, self.call, self.after)
    }

    /// Returns the expression that hands a dummy to C, and adds whatever must be done around the call for it.
    fn pass(&mut self, dummy: &mut Dummy, parameter: &CType) -> Result<String, String> {
        let c_type = if dummy.has_type(Type::Pointer) { Type::Pointer } else { Type::of(parameter) };
        match c_type {
            Type::Pointer => to_c(dummy, c_type),
            // C takes an array as it is.
            _ if dummy.shape.is_some() => Ok(dummy.name.clone()),
            _ if !parameter.is_pointer() => to_c(dummy, c_type),
            Type::Char if parameter.is_const => to_c(dummy, c_type),
            Type::Char => Ok(self.receive_string(dummy)),
            _ => self.receive_scalar(dummy, c_type),
        }
    }

    /// C writes the string into a local that has room for a terminator, which Fortran's strings lack.
    fn receive_string(&mut self, dummy: &mut Dummy) -> String {
        let name = &dummy.name;
        self.locals += &format!("    character(len({name}) + 1, c_char) :: {name}_c\n");
        self.before += &format!("    {name}_c = c_null_char\n");
        if dummy.intent == Intent::Unstated {
            self.after += &format!("    if (room < len({name})) {name}_c(room + 1:) = c_null_char\n");
            self.after += &format!("    if (room > 0) {name} = before_null({name}_c)\n");
        } else {
            dummy.intent = Intent::InOut;
            self.after += &format!("    {name} = before_null({name}_c)\n");
        }
        format!("{name}_c")
    }

    /// C writes the value into a local of its own type. That is an array, as every pointer is in the interfaces.
    fn receive_scalar(&mut self, dummy: &mut Dummy, c_type: Type) -> Result<String, String> {
        let local = format!("{}_c", dummy.name);
        let initial = match (dummy.intent, c_type) {
            (Intent::InOut, _) => to_c(dummy, c_type)?,
            (_, Type::Logical) => ".false.".into(),
            _ => "0".into(),
        };
        self.locals += &format!("    {} :: {local}(1)\n", c_type.in_c());
        self.before += &format!("    {local} = {initial}\n");
        self.copy_back(dummy, &format!("{local}(1)"), c_type);
        Ok(local)
    }

    /// Makes the call, and sets the status from what it returns.
    fn invoke(&mut self, expression: &str, returns: &CType, status: &str) {
        let outcome = match returns.base.as_str() {
            // An unsigned result has no value that always means failure, so the error stack decides.
            "size_t" | "hsize_t" | "haddr_t" => "status_of_stack()",
            _ => "merge(-1, 0, returned < 0)",
        };
        self.locals += &format!("    {} :: returned\n", Type::of(returns).in_c());
        self.call = format!("    returned = {expression}\n    {status} = {outcome}\n");
    }

    /// Assigns a value from C to a dummy after the call, which makes the dummy an output.
    fn copy_back(&mut self, dummy: &mut Dummy, value: &str, c_type: Type) {
        if dummy.intent == Intent::In {
            dummy.intent = Intent::Out;
        }
        let name = &dummy.name;
        let converted = if dummy.has_type(Type::Logical) {
            if c_type == Type::Logical { value.into() } else { format!("{value} > 0") }
        } else if dummy.has_type(Type::Real) {
            format!("real({value})")
        } else {
            format!("int({value}, kind({name}))")
        };
        let guard = if dummy.is_optional { format!("if (present({name})) ") } else { String::new() };
        self.after += &format!("    {guard}{name} = {converted}\n");
    }
}

/// The expression that converts a dummy's value to the type that C takes.
fn to_c(dummy: &Dummy, c_type: Type) -> Result<String, String> {
    let name = &dummy.name;
    Ok(match c_type {
        Type::Pointer if !dummy.has_type(Type::Pointer) => format!("c_loc({name})"),
        Type::Pointer if dummy.is_optional => format!("or_null({name})"),
        Type::Callback if dummy.is_optional => format!("or_null_function({name})"),
        Type::Int if dummy.is_optional => format!("or_zero({name})"),
        Type::Integer(_) if dummy.is_optional => format!("or_default({name})"),
        _ if dummy.is_optional => return Err(format!("the optional {name} has no value to pass when it is absent")),
        Type::Char => format!("c_string({name})"),
        Type::Int => format!("int({name}, c_int)"),
        Type::Logical => format!("logical({name}, c_bool)"),
        Type::Real => format!("real({name}, c_double)"),
        _ if dummy.has_type(c_type) => name.clone(),
        Type::Integer(kind) => format!("int({name}, {kind})"),
        _ => return Err(format!("{name} cannot be converted to {}", c_type.in_c())),
    })
}
