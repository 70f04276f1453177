from waypost_client.mcp.cli import main

main()
