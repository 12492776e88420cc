pub fn project(_: &super::sos::Algebra, _: &str) -> Result<Vec<(String, String)>, crate::source::Diagnostic> {
    todo!()
}
