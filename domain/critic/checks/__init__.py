"""One file for each subject. A check is a function from a `ReviewedStudy` to its findings."""
