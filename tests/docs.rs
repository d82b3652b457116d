//! Runs the `console` examples of the manual. Its Rust examples are doctests.

#[test]
fn the_manual_shows_what_the_commands_print() {
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}
