"""A LangGraph graph as the candidate of a replay."""
