//! Writes a subroutine from its heading and body.

use super::bindings::Bindings;
use super::call::{self, Code};
use super::heading::{Dummy, DummyType, Heading, Intent};
use super::template::Body;
use super::types::Type;

/// Writes the subroutine once for each of its names. The C call completes the heading's dummies on the way.
pub fn write(heading: &mut Heading, body: &Body, bindings: &mut Bindings) -> Result<String, String> {
    let code = match &heading.call {
        Some(call) => call::write(call, &mut heading.dummies, bindings)?,
        None => Code::default(),
    };
    let statements = format!("{}{}{}", code.locals, body.statements, code.statements());

    // `dims` is declared first, because the bounds of other dummies may refer to it.
    let mut in_order: Vec<_> = heading.dummies.iter().collect();
    in_order.sort_by_key(|dummy| dummy.name != "dims");
    let declarations: String = in_order.iter().map(|dummy| declaration(dummy, &statements)).collect();

    let list = heading.dummies.iter().map(|dummy| dummy.name.as_str()).collect::<Vec<_>>().join(", ");
    let uses = &body.uses;
    let definition =
        |name| format!("\n  subroutine {name}({list})\n{uses}{declarations}{statements}  end subroutine\n");
    Ok(heading.names.iter().map(definition).collect())
}

/// The type as the subroutine declares it. A dummy that nothing gave a type is an identifier.
pub fn declared_type(dummy: &Dummy) -> String {
    match &dummy.data_type {
        Some(DummyType::Notation(data_type)) => data_type.in_fortran(),
        Some(DummyType::Fortran(text)) => text.clone(),
        None => Type::HID.in_fortran(),
    }
}

fn declaration(dummy: &Dummy, statements: &str) -> String {
    let name = &dummy.name;
    let intent = match dummy.intent {
        Intent::In => ", intent(in)",
        Intent::Out => ", intent(out)",
        Intent::InOut => ", intent(inout)",
        Intent::Unstated => "",
    };
    let optional = if dummy.is_optional { ", optional" } else { "" };
    // Fortran only gives the address of a target, or of an element of one.
    let has_address_taken = [')', '('].iter().any(|next| statements.contains(&format!("c_loc({name}{next}")));
    let target = if has_address_taken { ", target" } else { "" };
    let shape = dummy.shape.as_ref().map(|bounds| format!("({bounds})")).unwrap_or_default();
    format!("    {}{intent}{optional}{target} :: {name}{shape}\n", declared_type(dummy))
}
