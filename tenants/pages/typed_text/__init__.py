"""What a person typed into a form outlives a refusal, a change of page and a new sign-in."""
