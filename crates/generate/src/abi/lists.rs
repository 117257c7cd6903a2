//! Parses the lists in `abi/`. The comment at the head of each list describes its columns.

use std::collections::HashSet;

use crate::prototype::{Function, is_name};
use crate::source::{Error, Source};

/// The symbols that the library defines.
pub type Defined = HashSet<String>;

/// A public variable.
#[derive(Debug)]
pub struct Global {
    pub symbol: String,
    /// The macro that programs name it by.
    pub alias: Option<String>,
    pub c_type: String,
}

/// The APIs before the current one, oldest first, as they are spelled in `H5_USE_110_API`.
pub const OLDER_APIS: [&str; 5] = ["16", "18", "110", "112", "114"];

/// A name such as `H5Dopen`, which stands for `H5Dopen1` or `H5Dopen2`.
#[derive(Debug)]
pub struct VersionedName {
    pub name: String,
    /// The number that each of [`OLDER_APIS`] selects.
    pub older: [u8; OLDER_APIS.len()],
    pub current: u8,
    /// The types whose number follows this name's.
    pub types: Vec<String>,
}

pub fn functions(list: &Source) -> Result<Vec<Function>, Error> {
    list.parse_entries(|text| {
        let function = Function::parse(text)?;
        if !function.name.starts_with("H5") {
            return Err(format!("the name {} does not start with H5", function.name));
        }
        Ok(function)
    })
}

pub fn globals(list: &Source) -> Result<Vec<Global>, Error> {
    list.parse_entries(|text| match text.split_whitespace().collect::<Vec<_>>().as_slice() {
        &[symbol, alias, ref c_type @ ..] if !c_type.is_empty() => {
            Ok(Global { symbol: symbol.into(), alias: (alias != "-").then(|| alias.into()), c_type: c_type.join(" ") })
        }
        _ => Err("expected a symbol, its macro or -, and a type".into()),
    })
}

pub fn versions(list: &Source) -> Result<Vec<VersionedName>, Error> {
    list.parse_entries(|text| {
        let words: Vec<_> = text.split_whitespace().collect();
        let numbers: Vec<u8> = words[1..].iter().map_while(|word| word.parse().ok()).collect();
        let Ok([older @ .., current]) = <[u8; OLDER_APIS.len() + 1]>::try_from(numbers.as_slice()) else {
            return Err(format!("expected a name and {} numbers", OLDER_APIS.len() + 1));
        };
        if older[0] == 0 || older[0] == current || !numbers.is_sorted() {
            return Err("the numbers must be 1 or more, rise at least once, and never fall".into());
        }
        let types = words[1 + numbers.len()..].iter().map(|&word| word.into()).collect();
        Ok(VersionedName { name: words[0].into(), older, current, types })
    })
}

pub fn defined(list: &Source) -> Result<Defined, Error> {
    let symbol = |text: &str| if is_name(text) { Ok(text.into()) } else { Err(format!("`{text}` is not a symbol")) };
    Ok(list.parse_entries(symbol)?.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error<T: std::fmt::Debug>(parse: fn(&Source) -> Result<T, Error>, entry: &str) -> String {
        parse(&Source::new("list.txt", &format!("# A comment.\n{entry}\n"))).unwrap_err().to_string()
    }

    #[test]
    fn a_bad_entry_is_refused_with_its_line() {
        assert_eq!(error(functions, "int close(int)"), "list.txt:2: the name close does not start with H5");
        assert_eq!(error(globals, "H5E_ARGS_g hid_t"), "list.txt:2: expected a symbol, its macro or -, and a type");
        assert_eq!(error(defined, "T H5open"), "list.txt:2: `T H5open` is not a symbol");
    }

    #[test]
    fn a_versioned_name_needs_a_number_for_each_api() {
        for entry in ["H5Dopen", "H5Dopen 1 2 2 2 2 H5D_t", "H5Dopen 1 2 2 2 2 2 2"] {
            assert_eq!(error(versions, entry), "list.txt:2: expected a name and 6 numbers");
        }
    }

    #[test]
    fn the_numbers_of_a_versioned_name_must_rise() {
        for entry in ["H5Dopen 0 1 1 1 1 1", "H5Dopen 2 2 2 2 2 2", "H5Dopen 1 2 1 2 2 2"] {
            assert!(error(versions, entry).starts_with("list.txt:2: the numbers must be 1 or more, rise"));
        }
    }
}
