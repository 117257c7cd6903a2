//! Writes `docs/functions.md`, which says which functions are built.

use super::lists::Defined;
use crate::prototype::Function;

const INTRODUCTION: &str = "\
# C functions

The library exports every public function of HDF5 1.10 to 2.x. One that is not built returns its
failure value and puts \"H5Xxx is not built in h5keel\" on the error stack. A built function may
still refuse a feature, by name. `make docs` writes this page from `abi/functions.txt` and the
symbols that the crate defines.
";

/// The functions that share a prefix.
struct Interface<'a> {
    prefix: &'a str,
    built: Vec<&'a str>,
    missing: Vec<&'a str>,
}

pub fn page(functions: &[Function], defined: &Defined) -> String {
    let interfaces = interfaces(functions, defined);
    let mut page = format!("{INTRODUCTION}\n| Interface | Built | Of |\n|---|---:|---:|\n");
    for Interface { prefix, built, missing } in &interfaces {
        let anchor = prefix.to_lowercase();
        page += &format!("| [{prefix}](#{anchor}) | {} | {} |\n", built.len(), built.len() + missing.len());
    }
    for Interface { prefix, built, missing } in &interfaces {
        page += &format!("\n## {prefix}\n{}{}", paragraph("Built", built), paragraph("Not built", missing));
    }
    page
}

/// Groups the functions by prefix, in the order of the list.
fn interfaces<'a>(functions: &'a [Function], defined: &Defined) -> Vec<Interface<'a>> {
    let mut interfaces: Vec<Interface> = Vec::new();
    for Function { name, .. } in functions {
        let prefix = prefix(name);
        let index = interfaces.iter().position(|interface| interface.prefix == prefix).unwrap_or_else(|| {
            interfaces.push(Interface { prefix, built: Vec::new(), missing: Vec::new() });
            interfaces.len() - 1
        });
        let interface = &mut interfaces[index];
        if defined.contains(name) { interface.built.push(name) } else { interface.missing.push(name) }
    }
    interfaces
}

/// The prefix is `H5` and the capital after it, if there is one.
fn prefix(name: &str) -> &str {
    let capitals = name["H5".len()..].chars().take(1).take_while(char::is_ascii_uppercase).count();
    &name[.."H5".len() + capitals]
}

fn paragraph(label: &str, names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!("\n{label}: `{}`\n", names.join("` `")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::lists;
    use crate::source::Source;

    #[test]
    fn functions_are_counted_and_listed_by_interface() {
        let functions = lists::functions(&Source::new("", "int H5Dopen2\nint H5open\nint H5Ddebug")).unwrap();
        let expected = "
| Interface | Built | Of |
|---|---:|---:|
| [H5D](#h5d) | 1 | 2 |
| [H5](#h5) | 1 | 1 |

## H5D

Built: `H5Dopen2`

Not built: `H5Ddebug`

## H5

Built: `H5open`
";
        let defined = Defined::from(["H5Dopen2".into(), "H5open".into()]);
        assert_eq!(page(&functions, &defined), format!("{INTRODUCTION}{expected}"));
    }
}
