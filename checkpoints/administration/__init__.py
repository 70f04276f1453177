"""The admins' and operators' work that touches runs."""
