from checkpoints.conversations.api import Conversation
from checkpoints.web.api.routing import api_paths

urlpatterns = [*api_paths({"runs/<id:run_id>/conversation": Conversation})]
