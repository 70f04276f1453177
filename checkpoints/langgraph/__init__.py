"""The server's side of the LangGraph saver."""
