def chat(agent, name, user="Hello", reply="Good day", **more):
    """A run with a system prompt and one exchange."""
    said = {"system": "Follow the baggage policy.", "user": user, "assistant": reply}
    messages = [{"role": role, "content": text} for role, text in said.items()]
    return agent.start(name, input={"messages": messages}, **more)
