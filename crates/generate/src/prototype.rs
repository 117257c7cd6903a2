//! C function declarations, as `abi/functions.txt` and `fortran/glue.h` write them.

use std::fmt;

/// The type of a parameter or a result.
#[derive(Debug)]
pub struct CType {
    /// The declaration as it was written, with the parameter's name if it has one.
    pub text: String,
    /// What is left without `const`, stars and the name, such as `hid_t` or `unsigned long`.
    pub base: String,
    pub is_const: bool,
    pub stars: usize,
}

impl CType {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let before_stars = text.split('*').next().unwrap_or_default();
        let words: Vec<_> = before_stars.split_whitespace().filter(|&word| word != "const").collect();
        if words.is_empty() {
            return Err("a type is missing".into());
        }
        if text != "..." && !text.chars().all(|c| is_name_character(c) || c == ' ' || c == '*') {
            return Err(format!(
                "`{text}` is not a plain type: use a pointer for an array, and a typedef for a callback"
            ));
        }
        // Only C's own types have several words. After any other, a second word is the parameter's name.
        let is_keyword =
            |word: &str| matches!(word, "signed" | "unsigned" | "char" | "short" | "int" | "long" | "double");
        let length = words.iter().take_while(|word| is_keyword(word)).count().max(1);
        Ok(Self {
            text: text.into(),
            base: words[..length].join(" "),
            is_const: before_stars.split_whitespace().any(|word| word == "const"),
            stars: text.matches('*').count(),
        })
    }

    pub fn is_pointer(&self) -> bool {
        self.stars > 0
    }

    /// Whether this is `char *`, through which C hands back a string.
    pub fn is_output_string(&self) -> bool {
        self.base == "char" && self.stars == 1 && !self.is_const
    }
}

#[derive(Debug)]
pub struct Function {
    pub result: CType,
    pub name: String,
    /// This is `None` for a function that is exported, but that no header declares.
    pub parameters: Option<Vec<CType>>,
}

impl Function {
    /// Parses `herr_t H5Fclose(hid_t)`, or `herr_t H5FDclose` with no parameters.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (head, parameters) = split_call(text)?;
        let result = head.trim_end_matches(is_name_character);
        let name = &head[result.len()..];
        if name.is_empty() || result.is_empty() {
            return Err(format!("expected a result type and a name, not `{head}`"));
        }
        let parameters = match parameters.as_deref() {
            None => None,
            Some(["void"]) => Some(Vec::new()),
            Some(list) => Some(list.iter().map(|text| CType::parse(text)).collect::<Result<_, _>>()?),
        };
        Ok(Self { result: CType::parse(result)?, name: name.into(), parameters })
    }
}

/// Writes the declaration as C, without a semicolon.
impl fmt::Display for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let gap = if self.result.is_pointer() { "" } else { " " };
        write!(formatter, "{}{gap}{}", self.result.text, self.name)?;
        let Some(parameters) = &self.parameters else { return Ok(()) };
        let texts: Vec<_> = parameters.iter().map(|parameter| parameter.text.as_str()).collect();
        if texts.is_empty() { write!(formatter, "(void)") } else { write!(formatter, "({})", texts.join(", ")) }
    }
}

/// Whether HDF5 gives this function the caller's file, function and line first, and an event set last.
pub fn is_async(name: &str) -> bool {
    name.ends_with("_async")
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

/// Splits `f(a, g(b, c))` into `f` and its two arguments. Text without parentheses has no list.
pub fn split_call(text: &str) -> Result<(&str, Option<Vec<&str>>), String> {
    let text = text.trim();
    let Some((head, rest)) = text.split_once('(') else { return Ok((text, None)) };
    let unbalanced = || format!("the parentheses of `{text}` do not enclose one list");
    let list = rest.strip_suffix(')').ok_or_else(unbalanced)?;
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (at, character) in list.char_indices() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.checked_sub(1).ok_or_else(unbalanced)?,
            ',' if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    if depth > 0 {
        return Err(unbalanced());
    }
    if !list.trim().is_empty() {
        items.push(list[start..].trim());
    }
    Ok((head, Some(items)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_prints_as_it_was_written() {
        for text in ["herr_t H5open(void)", "char *H5Tget_tag(hid_t)", "int H5Epush2(const char *, ...)", "int H5FDcmp"]
        {
            assert_eq!(Function::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_type_is_told_from_its_qualifiers_and_name() {
        let parts = |text| CType::parse(text).map(|parsed| (parsed.base, parsed.is_const, parsed.stars)).unwrap();
        assert_eq!(parts("hid_t file"), ("hid_t".into(), false, 0));
        assert_eq!(parts("unsigned line"), ("unsigned".into(), false, 0));
        assert_eq!(parts("size_t *longest"), ("size_t".into(), false, 1));
        assert_eq!(parts("const unsigned long long *"), ("unsigned long long".into(), true, 1));
        assert_eq!(parts("const char *const *"), ("char".into(), true, 2));
    }

    #[test]
    fn only_the_outer_commas_split_a_call() {
        assert_eq!(split_call("f(a, g(b, c), [1, 2])"), Ok(("f", Some(vec!["a", "g(b, c)", "[1, 2]"]))));
        assert_eq!(split_call("f()"), Ok(("f", Some(vec![]))));
        assert_eq!(split_call("f"), Ok(("f", None)));
    }

    #[test]
    fn bad_declarations_are_refused() {
        let error = |text| Function::parse(text).unwrap_err();
        assert_eq!(error("H5open(void)"), "expected a result type and a name, not `H5open`");
        assert_eq!(error("int f(int, )"), "a type is missing");
        assert!(error("int f(int a[2])").starts_with("`int a[2]` is not a plain type"));
        for text in ["int f(int", "int f((int)", "int f(int))", "int f(int);"] {
            assert_eq!(error(text), format!("the parentheses of `{text}` do not enclose one list"));
        }
    }
}
