from django.core.wsgi import get_wsgi_application

from waypost import startup

startup.load_settings()
startup.open_database()
application = get_wsgi_application()
