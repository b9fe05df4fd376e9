"""What the black-box tests share: a project folder, real engines and fault injection."""
