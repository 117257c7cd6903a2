//! Writes the headers that `hdf5.h` and `hdf5_hl.h` include.

use super::banner::BANNER;
use super::lists::{Global, OLDER_APIS, VersionedName};
use crate::prototype::{Function, is_async};

/// Stock HDF5 is two libraries, and each has its own header.
#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Core,
    HighLevel,
}

impl Library {
    fn of(function: &Function) -> Self {
        let high_level = ["H5LT", "H5LD", "H5DS", "H5DO", "H5TB", "H5IM", "H5PT"];
        if high_level.iter().any(|prefix| function.name.starts_with(prefix)) { Self::HighLevel } else { Self::Core }
    }
}

/// Declares the functions of one library. Each asynchronous one also gets a macro that passes the caller's place,
/// and one that lets a wrapper pass the place itself.
pub fn functions(functions: &[Function], library: Library) -> String {
    let mut header = String::from(BANNER);
    let mut macros = String::new();
    for function in functions {
        if function.parameters.is_none() || Library::of(function) != library {
            continue;
        }
        header += &format!("H5_DLL {function};\n");
        let name = &function.name;
        if is_async(name) {
            macros += &format!("#define {name}(...) {name}(__FILE__, __func__, __LINE__, __VA_ARGS__)\n");
            header += &format!("#define {name}_wrap H5_NO_EXPAND({name})\n");
        }
    }
    if !macros.is_empty() {
        header += &format!("\n#if H5KEEL_VARIADIC_MACROS\n{macros}#endif\n");
    }
    header
}

/// Declares the variables. The macro of each starts the library, as stock's does, and is still an lvalue.
pub fn globals(globals: &[Global]) -> String {
    let mut header = String::from(BANNER);
    for Global { symbol, alias, c_type } in globals {
        header += &format!("H5_DLLVAR {c_type} {symbol};\n");
        if let Some(alias) = alias {
            header += &format!("#define {alias} (*(H5OPEN &{symbol}))\n");
        }
    }
    header
}

pub fn versions(names: &[VersionedName]) -> String {
    let mut header = String::from(BANNER);
    for name in names {
        header += &format!("\n{}{}", default_version(name), version_macros(name));
    }
    header
}

/// Sets `NAME_vers` from the API in use, unless the program has set it.
fn default_version(VersionedName { name, older, current, .. }: &VersionedName) -> String {
    let branches: Vec<_> = std::iter::zip(OLDER_APIS, older)
        .filter(|&(_, number)| number != current)
        .map(|(api, number)| format!("defined(H5_USE_{api}_API)\n#define {name}_vers {number}\n"))
        .collect();
    let choice = conditional(&branches, &format!("#define {name}_vers {current}\n"));
    format!("#ifndef {name}_vers\n{choice}#endif\n")
}

/// Points the name and its types at the version that `NAME_vers` selects.
fn version_macros(VersionedName { name, current, types, .. }: &VersionedName) -> String {
    let branch = |number| {
        let mut text = format!("{name}_vers == {number}\n");
        for plain in std::iter::once(name).chain(types) {
            text += &format!("#define {plain} {}\n", numbered(plain, number));
        }
        text
    };
    let branches: Vec<_> = (1..=*current).map(branch).collect();
    conditional(&branches, &format!("#error \"{name}_vers names no version of {name}\"\n"))
}

/// Joins branches into one `#if`. Each branch is a condition followed by its lines.
fn conditional(branches: &[String], otherwise: &str) -> String {
    format!("#if {}#else\n{otherwise}#endif\n", branches.join("#elif "))
}

/// A function has its number at the end, as in `H5Dopen2`. A type has it before the suffix, as in `H5O_info2_t`.
fn numbered(name: &str, number: u8) -> String {
    match name.strip_suffix("_t") {
        Some(stem) => format!("{stem}{number}_t"),
        None => format!("{name}{number}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::lists;
    use crate::source::Source;

    #[test]
    fn each_library_declares_its_own_functions_that_have_parameters() {
        let text = "herr_t H5Fclose_async(hid_t)\nint H5FDcmp\nherr_t H5LTfind(hid_t)\nherr_t H5Lmove(hid_t)";
        let list = lists::functions(&Source::new("", text)).unwrap();
        let core = "\
H5_DLL herr_t H5Fclose_async(hid_t);
#define H5Fclose_async_wrap H5_NO_EXPAND(H5Fclose_async)
H5_DLL herr_t H5Lmove(hid_t);

#if H5KEEL_VARIADIC_MACROS
#define H5Fclose_async(...) H5Fclose_async(__FILE__, __func__, __LINE__, __VA_ARGS__)
#endif
";
        assert_eq!(functions(&list, Library::Core), format!("{BANNER}{core}"));
        assert_eq!(functions(&list, Library::HighLevel), format!("{BANNER}H5_DLL herr_t H5LTfind(hid_t);\n"));
    }

    #[test]
    fn a_variable_gets_its_macro_if_it_has_one() {
        let list =
            lists::globals(&Source::new("", "H5O_NONE_g H5O_NONE const H5O_token_t\nH5_on_g - hbool_t")).unwrap();
        let expected = "\
H5_DLLVAR const H5O_token_t H5O_NONE_g;
#define H5O_NONE (*(H5OPEN &H5O_NONE_g))
H5_DLLVAR hbool_t H5_on_g;
";
        assert_eq!(globals(&list), format!("{BANNER}{expected}"));
    }

    #[test]
    fn a_versioned_name_and_its_types_follow_the_api() {
        let list = lists::versions(&Source::new("", "H5Fget_info  1 1 2 2 2 2 H5F_info_t")).unwrap();
        let expected = r#"
#ifndef H5Fget_info_vers
#if defined(H5_USE_16_API)
#define H5Fget_info_vers 1
#elif defined(H5_USE_18_API)
#define H5Fget_info_vers 1
#else
#define H5Fget_info_vers 2
#endif
#endif
#if H5Fget_info_vers == 1
#define H5Fget_info H5Fget_info1
#define H5F_info_t H5F_info1_t
#elif H5Fget_info_vers == 2
#define H5Fget_info H5Fget_info2
#define H5F_info_t H5F_info2_t
#else
#error "H5Fget_info_vers names no version of H5Fget_info"
#endif
"#;
        assert_eq!(versions(&list), format!("{BANNER}{expected}"));
    }
}
